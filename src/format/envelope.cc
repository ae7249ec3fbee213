#include "format/envelope.h"

#include <xxhash.h>

#include "base/bytes.h"
#include "format/errors.h"

namespace coldbase::format {
namespace {

constexpr std::size_t kHeaderBytes = 2;
constexpr std::size_t kChecksumBytes = 8;
static_assert(kHeaderBytes + kChecksumBytes == kEnvelopeBytes);

std::uint64_t Checksum(std::string_view address, std::string_view covered) {
  return XXH3_64bits_withSeed(covered.data(), covered.size(),
                              XXH3_64bits(address.data(), address.size()));
}

// Format 2 changed only the encoding of records.
std::uint8_t VersionOf(Kind kind) {
  const bool is_record = kind == Kind::kJournalEntry || kind == Kind::kRoot ||
                         kind == Kind::kCheckpointBlock || kind == Kind::kLocalFile;
  return is_record ? kFormatVersion : 1;
}

}  // namespace

std::string Seal(Kind kind, std::string_view address, std::string_view payload) {
  std::string sealed;
  sealed.reserve(kHeaderBytes + payload.size() + kChecksumBytes);
  sealed.push_back(static_cast<char>(kind));
  sealed.push_back(static_cast<char>(VersionOf(kind)));
  sealed.append(payload);
  AppendFixed(sealed, Checksum(address, sealed), kChecksumBytes);
  return sealed;
}

Result<Envelope> UnsealAnyVersion(Kind kind, std::string_view address, std::string_view sealed) {
  if (sealed.size() < kHeaderBytes + kChecksumBytes) {
    return Fail(ErrorCode::kCorrupt, "too short to hold a checksum");
  }
  const std::string_view covered = sealed.substr(0, sealed.size() - kChecksumBytes);
  if (ByteReader(sealed.substr(covered.size())).Fixed(kChecksumBytes) !=
      Checksum(address, covered)) {
    return Fail(ErrorCode::kCorrupt, "checksum mismatch");
  }
  const auto version = static_cast<std::uint8_t>(covered[1]);
  if (version == 0) return Malformed("format version");
  if (covered[0] != static_cast<char>(kind)) {
    return Fail(ErrorCode::kCorrupt, "intact, but not the kind of thing that belongs here");
  }
  return Envelope{version, covered.substr(kHeaderBytes)};
}

Result<std::string_view> Unseal(Kind kind, std::string_view address, std::string_view sealed) {
  CB_ASSIGN(const Envelope envelope, UnsealAnyVersion(kind, address, sealed));
  if (envelope.version > VersionOf(kind)) return Unknown("format version", envelope.version);
  if (envelope.version < VersionOf(kind)) {
    return Fail(ErrorCode::kUnsupported, "it is in format " + std::to_string(envelope.version) +
                                             ", and must be upgraded before it is used");
  }
  return envelope.payload;
}

}  // namespace coldbase::format
