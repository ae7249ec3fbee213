#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace coldbase::gateway {

inline constexpr std::size_t kFrameHeadBytes = 4;
inline constexpr std::size_t kMaxRequestNesting = 16;
// The limit on the elements of all the lists and maps of one request. A map's keys and values count
// separately.
inline constexpr std::size_t kMaxRequestElements = 1'000'000;

// Which of Thrift's transports and protocols a client speaks.
struct Dialect {
  bool framed = false;
  bool compact = false;
};

// Finds where each request of a connection ends, which Thrift's buffered transport does not mark.
// Parsing is incremental, so each byte is examined about once however the input is split.
class Framer {
 public:
  explicit Framer(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // `bytes` start at the beginning of a request. Unless the previous call found the end of a
  // request, they must extend that call's bytes. Returns the request's size, or zero if it is
  // incomplete. After an error the framer cannot be used again.
  Result<std::size_t> Measure(std::string_view bytes);

  // Set by the first few bytes, if they are Thrift's.
  const std::optional<Dialect>& dialect() const { return dialect_; }

 private:
  enum class Shape : std::uint8_t;
  class Tokens;

  // One level of nesting: a struct, or a container with `left` more values. The values alternate
  // between the two `shapes`, as a map's keys and values do.
  struct Level {
    bool is_struct = true;
    std::array<Shape, 2> shapes{};
    std::uint64_t left = 0;
  };

  Status DetectDialect(std::string_view bytes);
  // Skips over a message without its frame, resuming at `at_`. Returns its size, or zero if it is
  // incomplete.
  Result<std::size_t> SkipMessage(std::string_view message);
  // Skips one field or element, unless the input ends within it.
  Status SkipElement(Tokens& tokens);
  Failure TooLarge() const;

  const std::size_t max_bytes_;
  std::optional<Dialect> dialect_;
  std::size_t at_ = 0;
  std::uint64_t elements_ = 0;
  std::vector<Level> levels_;
};

}  // namespace coldbase::gateway
