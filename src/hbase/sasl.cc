#include "hbase/sasl.h"

#include <fmt/core.h>
#include <gssapi/gssapi_krb5.h>

#include <bit>

#include "base/bytes.h"

namespace coldbase::hbase {
namespace {

constexpr std::size_t kSaslSizeBytes = 3;
constexpr std::uint32_t kSaslLargestSize = 0xFFFFFF;

gss_buffer_desc GssInput(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

struct GssOutput {
  GssOutput() = default;
  GssOutput(const GssOutput&) = delete;
  GssOutput& operator=(const GssOutput&) = delete;
  ~GssOutput() {
    OM_uint32 ignored = 0;
    gss_release_buffer(&ignored, &buffer);
  }

  std::string Copy() const {
    if (buffer.length == 0) return {};
    return {static_cast<const char*>(buffer.value), buffer.length};
  }

  gss_buffer_desc buffer{};
};

Failure GssFailure(OM_uint32 major, OM_uint32 minor) {
  return Fail(ErrorCode::kRefused, DescribeGssStatus(major, minor));
}

}  // namespace

Sasl::~Sasl() {
  OM_uint32 ignored = 0;
  if (context_ != GSS_C_NO_CONTEXT) gss_delete_sec_context(&ignored, &context_, GSS_C_NO_BUFFER);
}

Result<std::string> Sasl::Step(std::string_view challenge) {
  return stage_ == Stage::kAuthenticating ? Authenticate(challenge) : Choose(challenge);
}

Result<std::string> Sasl::Authenticate(std::string_view challenge) {
  constexpr OM_uint32 kNeeded = GSS_C_MUTUAL_FLAG | GSS_C_REPLAY_FLAG | GSS_C_SEQUENCE_FLAG |
                                GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
  gss_buffer_desc input = GssInput(challenge);
  GssOutput output;
  OM_uint32 minor = 0;
  OM_uint32 granted = 0;
  const OM_uint32 major = gss_init_sec_context(
      &minor, ticket_->credential(), &context_, ticket_->name(), gss_mech_krb5, kNeeded, 0,
      GSS_C_NO_CHANNEL_BINDINGS, &input, nullptr, &output.buffer, &granted, nullptr);
  if (major == GSS_S_CONTINUE_NEEDED) return output.Copy();
  if (major != GSS_S_COMPLETE) return GssFailure(major, minor);
  if ((granted & kNeeded) != kNeeded) {
    return Fail(ErrorCode::kRefused, "it has not proved who it is");
  }
  stage_ = Stage::kChoosing;
  return output.Copy();
}

Result<std::string> Sasl::Choose(std::string_view challenge) {
  CB_ASSIGN(const std::string offer, Unwrap(challenge));
  ByteReader reader(offer);
  const std::uint64_t offered = reader.Fixed(1) & 7;
  const auto max_token_bytes = static_cast<OM_uint32>(reader.Fixed(kSaslSizeBytes));
  if (!reader.Finished() || offered == 0) {
    return Fail(ErrorCode::kRefused, "its offer of protection is malformed");
  }
  const std::uint64_t enough = offered & ~(static_cast<std::uint64_t>(protection_) - 1);
  if (enough == 0) {
    return Fail(
        ErrorCode::kRefused,
        fmt::format("it offers {0} and not {1}; raise its hbase.rpc.protection, or accept "
                    "that with protection={0} in the URI",
                    NameOf(static_cast<Protection>(std::bit_floor(offered))), NameOf(protection_)));
  }
  protection_ = static_cast<Protection>(1 << std::countr_zero(enough));
  if (wraps()) {
    OM_uint32 minor = 0;
    gss_wrap_size_limit(&minor, context_, protection_ == Protection::kPrivacy ? 1 : 0,
                        GSS_C_QOP_DEFAULT, max_token_bytes, &max_piece_bytes_);
    if (max_piece_bytes_ == 0) return Fail(ErrorCode::kRefused, "its buffer is too small");
  }

  std::string choice(1, static_cast<char>(protection_));
  AppendFixed(choice, wraps() ? kSaslLargestSize : 0, kSaslSizeBytes);
  CB_ASSIGN(std::string token, Wrap(choice));
  stage_ = Stage::kComplete;
  return token;
}

Result<std::string> Sasl::Wrap(std::string_view bytes) {
  gss_buffer_desc input = GssInput(bytes);
  GssOutput output;
  OM_uint32 minor = 0;
  int encrypted = 0;
  const OM_uint32 major = gss_wrap(&minor, context_, encrypts() ? 1 : 0, GSS_C_QOP_DEFAULT, &input,
                                   &encrypted, &output.buffer);
  if (major != GSS_S_COMPLETE) return GssFailure(major, minor);
  if (encrypts() && encrypted == 0) return Fail(ErrorCode::kRefused, "Kerberos cannot encrypt");
  return output.Copy();
}

Result<std::string> Sasl::Unwrap(std::string_view token) {
  gss_buffer_desc input = GssInput(token);
  GssOutput output;
  OM_uint32 minor = 0;
  int encrypted = 0;
  // GSSAPI does not report an out-of-sequence token as an error, only with supplementary status
  // bits. So require exactly GSS_S_COMPLETE.
  const OM_uint32 major = gss_unwrap(&minor, context_, &input, &output.buffer, &encrypted, nullptr);
  if (major != GSS_S_COMPLETE) return GssFailure(major, minor);
  if (encrypts() && encrypted == 0) return Fail(ErrorCode::kRefused, "it is not encrypted");
  return output.Copy();
}

}  // namespace coldbase::hbase
