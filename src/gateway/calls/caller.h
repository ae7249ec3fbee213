#pragma once

#include <cstdint>

namespace coldbase::gateway {

// The connection that a call came on.
class Caller {
 public:
  virtual ~Caller() = default;

  // The connection's id, which is never zero and never reused.
  virtual std::uint64_t id() const = 0;
  // Whether the gateway has closed the connection.
  virtual bool disconnected() const = 0;
  // Whether the client has closed its side, and so most likely waits for no answer.
  virtual bool PeerClosed() const = 0;
};

}  // namespace coldbase::gateway
