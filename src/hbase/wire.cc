#include "hbase/wire.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "hbase/proto/rpc.pb.h"

namespace coldbase::hbase {
namespace {

constexpr char kProtocolVersion = 0;
constexpr std::uint32_t kMetaPriority = 200;

const char* ServiceName(Service service) {
  switch (service) {
    case Service::kData:
      return "ClientService";
    case Service::kRegionAdmin:
      return "AdminService";
    case Service::kMaster:
      return "MasterService";
    case Service::kBootstrap:
      return "ClientMetaService";
  }
  return "";
}

// The server adapts to the version that the client claims. To a 2.5 client it sends cell blocks in
// every reply, and it cuts a batch short before the reply grows too large.
void ClaimVersion(pb::ConnectionHeader::Version& version) {
  version.set_version("2.5.0");
  version.set_major_number(2);
  version.set_minor_number(5);
  version.set_url("coldbase");
  version.set_revision("");
  version.set_user("");
  version.set_date("");
  version.set_checksum("");
}

}  // namespace

std::string WithLength(std::string_view bytes) {
  std::string framed;
  framed.reserve(kFrameLengthBytes + bytes.size());
  AppendFixed(framed, bytes.size(), kFrameLengthBytes);
  framed.append(bytes);
  return framed;
}

std::string EncodePreamble(Authentication authentication) {
  return {'H', 'B', 'a', 's', kProtocolVersion, static_cast<char>(authentication)};
}

std::string EncodeConnectionHeader(Service service, std::string_view user) {
  pb::ConnectionHeader header;
  if (!user.empty()) header.mutable_user()->set_name(std::string(user));
  header.set_service(ServiceName(service));
  header.set_codec("org.apache.hadoop.hbase.codec.KeyValueCodec");
  ClaimVersion(*header.mutable_version());
  return WithLength(header.SerializeAsString());
}

bool IsTlsRecord(std::string_view bytes) { return bytes.starts_with("\x15\x03"); }

Fault NotAFrame(const Endpoint& server, std::string_view bytes) {
  if (!IsTlsRecord(bytes)) return Malformed(server);
  return {{ErrorCode::kRefused,
           "HBase at " + server.ToString() + " requires TLS; add tls_ca=FILE to the URI"}};
}

std::string EncodeRequest(std::uint32_t call_id, const Request& request,
                          std::chrono::milliseconds timeout) {
  pb::RequestHeader header;
  header.set_call_id(call_id);
  header.set_method(std::string(request.method));
  header.set_has_message(true);
  // The server reads the timeout as signed, and takes 0 to mean no limit.
  header.set_timeout_ms(static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(timeout.count(), 1, std::numeric_limits<std::int32_t>::max())));
  if (request.high_priority) header.set_priority(kMetaPriority);
  if (!request.cell_block.empty()) {
    header.mutable_cell_block()->set_bytes(static_cast<std::uint32_t>(request.cell_block.size()));
  }

  std::string frame(kFrameLengthBytes, '\0');
  AppendSized(frame, header.SerializeAsString());
  AppendSized(frame, request.message);
  std::string length;
  AppendFixed(length, frame.size() - kFrameLengthBytes + request.cell_block.size(),
              kFrameLengthBytes);
  std::ranges::copy(length, frame.begin());
  return frame;
}

std::optional<ReplyFrame> DecodeReply(const Endpoint& server, std::shared_ptr<const void> storage,
                                      std::string_view frame) {
  ByteReader reader(frame);
  const auto header = Parse<pb::ReplyHeader>(server, reader.Sized());
  if (!header || !header->has_call_id()) return std::nullopt;
  if (header->has_exception()) {
    const pb::ReplyHeader::Exception& exception = header->exception();
    return ReplyFrame{header->call_id(),
                      Faulted(FromException(server, exception.java_class(), exception.stack_trace(),
                                            exception.do_not_retry()))};
  }
  Reply reply{.storage = std::move(storage)};
  reply.message = reader.Sized();
  reply.cell_block = reader.Bytes(header->cell_block().bytes());
  if (!reader.Finished() || header->call_id() == kWholeConnection) return std::nullopt;
  return ReplyFrame{header->call_id(), std::move(reply)};
}

}  // namespace coldbase::hbase
