#pragma once

#include <cstdint>

namespace coldbase::gateway {

// The connection that a call came on.
class Caller {
 public:
  virtual ~Caller() = default;

  // Never zero, and never used again.
  virtual std::uint64_t id() const = 0;
  // Whether nobody waits for the answer any more.
  virtual bool Gone() const = 0;
};

}  // namespace coldbase::gateway
