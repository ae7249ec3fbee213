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
// The call id of a reply whose exception applies to every call on the connection.
inline constexpr std::uint32_t kWholeConnection = 0xFFFFFFFF;

// A connection serves just one of these.
enum class Service : std::uint8_t { kData, kRegionAdmin, kMaster, kBootstrap };

struct Request {
  Service service = Service::kData;
  std::string_view method;  // Must be a string literal, since it is not copied.
  std::string message;
  std::string cell_block;
  bool high_priority =
      false;  // If set, the server puts the call in its priority queue for hbase:meta.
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

// The preamble is the first thing that a client sends.
std::string EncodePreamble(Authentication authentication);

// The connection header follows the preamble, or the SASL login if there is one. The server replies
// to the header only to reject it.
std::string EncodeConnectionHeader(Service service, std::string_view user);

// Whether a server's first bytes are a TLS record. A TLS server sends an alert to a client that
// does not use TLS.
bool IsTlsRecord(std::string_view bytes);

// Returns the fault for bytes that cannot be the start of a reply.
Fault NotAFrame(const Endpoint& server, std::string_view bytes);

// Encodes a request's frame up to its cell block. The caller sends the cell block right after it.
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
