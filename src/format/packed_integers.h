// A compact array of integers with random access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "format/words.h"

namespace coldbase::format {

// Values are kept as offsets from a base, each in the same number of bits. Values that rise by a
// constant step take none.
class PackedIntegers {
 public:
  // The widest offset that one load can read at any bit position.
  static constexpr std::size_t kMaxBorrowedBits = 57;

  PackedIntegers() = default;
  // Copies the values, into as few whole bytes as their range needs.
  explicit PackedIntegers(std::span<const std::uint64_t> values);
  static PackedIntegers Linear(std::uint64_t first, std::uint64_t step);
  // Reads bit-packed offsets where they are. A further kWordBytes behind them must be readable.
  static PackedIntegers Borrowing(std::uint64_t base, std::size_t bits, std::string_view offsets);

  PackedIntegers(PackedIntegers&&) = default;
  PackedIntegers& operator=(PackedIntegers&&) = default;

  std::uint64_t operator[](std::size_t index) const {
    const std::size_t bit = index * bits_;
    return base_ + index * step_ + (LoadLittle(offsets_ + bit / 8) >> bit % 8 & mask_);
  }

  std::size_t HeapBytes() const { return owned_.capacity(); }

 private:
  std::uint64_t base_ = 0;
  std::uint64_t step_ = 0;
  std::uint64_t mask_ = 0;
  std::size_t bits_ = 0;
  const char* offsets_ = "\0\0\0\0\0\0\0";  // Every element can be loaded as a whole word.
  std::vector<char> owned_;
};

}  // namespace coldbase::format
