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
// Of all the lists and maps of a request together.
inline constexpr std::size_t kMaxRequestElements = 1'000'000;

// Which of Thrift's transports and protocols a client speaks.
struct Dialect {
  bool framed = false;
  bool compact = false;
};

// Finds where each request of a connection ends, which a buffered transport does not say. However
// the bytes arrive, each is looked at about once.
class Framer {
 public:
  explicit Framer(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // `bytes` begin with a request, and extend those of the last call unless that found its end.
  // Returns the request's size, or zero if more must come. An error is final.
  Result<std::size_t> Measure(std::string_view bytes);

  // Set by the first few bytes, if they are Thrift's.
  const std::optional<Dialect>& dialect() const { return dialect_; }

 private:
  enum class Shape : std::uint8_t;
  class Tokens;

  // A struct, or a container with `left` values to come, which take turns in `shapes`.
  struct Level {
    bool is_struct = true;
    std::array<Shape, 2> shapes{};
    std::uint64_t left = 0;
  };

  Status Detect(std::string_view bytes);
  Result<std::size_t> Walk(std::string_view message);
  // Passes one field or element, unless `tokens` run out.
  Status Step(Tokens& tokens);
  Failure TooLarge() const;

  const std::size_t max_bytes_;
  std::optional<Dialect> dialect_;
  std::size_t at_ = 0;
  std::uint64_t elements_ = 0;
  std::vector<Level> levels_;
};

}  // namespace coldbase::gateway
