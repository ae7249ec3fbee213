// The frames of HBase's RPC, as pure functions of bytes.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "hbase/fault.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// A frame is its length, in this many bytes, and then the rest.
inline constexpr std::size_t kFrameLengthBytes = 4;
// HBase stops filling a reply at 100 MiB.
inline constexpr std::size_t kMaxFrameBytes = std::size_t{256} << 20;
// In a reply: the exception concerns every call on the connection.
inline constexpr std::uint32_t kWholeConnection = 0xFFFFFFFF;

// A connection serves just one of these.
enum class Service : std::uint8_t { kData, kRegionAdmin, kMaster, kBootstrap };

struct Request {
  Service service = Service::kData;
  std::string_view method;  // A literal.
  std::string message;
  std::string cell_block;
  bool urgent = false;  // Goes in the server's queue for hbase:meta.
};

struct Reply {
  std::shared_ptr<const void> storage;  // Holds the bytes below.
  std::string_view message;
  std::string_view cell_block;
};

struct ReplyFrame {
  std::uint32_t call_id = 0;
  Attempt<Reply> outcome;
};

enum class Authentication : char { kSimple = 80, kKerberos = 81 };

std::string WithLength(std::string_view bytes);

// What a client sends first.
std::string EncodePreamble(Authentication authentication);

// What it sends next, or after its login. The server answers only if it objects.
std::string EncodeGreeting(Service service, std::string_view user);

// Whether these first bytes from a server are its complaint that the client did not speak TLS.
bool IsTlsRecord(std::string_view bytes);

// For bytes that cannot be the start of a reply.
Fault NotAFrame(const Endpoint& server, std::string_view bytes);

// A request's frame up to its cell block, which is to be sent straight after.
std::string EncodeRequest(std::uint32_t call_id, const Request& request,
                          std::chrono::milliseconds timeout);

// Reads a frame without its length. `storage` owns `frame`. Nullopt if it is malformed.
std::optional<ReplyFrame> DecodeReply(const Endpoint& server, std::shared_ptr<const void> storage,
                                      std::string_view frame);

// Parses a protobuf message of at most kMaxFrameBytes.
template <typename Message>
Attempt<Message> Parse(const Endpoint& server, std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Faulted(Malformed(server));
  }
  return message;
}

// Parses a message that is stored, in ZooKeeper or in hbase:meta, behind HBase's marker.
template <typename Message>
Attempt<Message> ParseStored(const Endpoint& server, std::string_view bytes) {
  constexpr std::string_view kMarker = "PBUF";
  if (!bytes.starts_with(kMarker)) return Faulted(Malformed(server));
  return Parse<Message>(server, bytes.substr(kMarker.size()));
}

}  // namespace coldbase::hbase
