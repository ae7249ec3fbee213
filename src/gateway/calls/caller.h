#pragma once

#include <cstdint>

namespace coldbase::gateway {

// The connection that a call came on.
class Caller {
 public:
  virtual ~Caller() = default;

  // Never zero, and never used again.
  virtual std::uint64_t id() const = 0;
  // Whether the gateway has hung up on it.
  virtual bool cut_off() const = 0;
  // Whether the client has closed its side, and so most likely waits for no answer.
  virtual bool Gone() const = 0;
};

}  // namespace coldbase::gateway
