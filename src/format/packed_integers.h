// A compact in-memory array of integers with random access. It is never stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "format/words.h"

namespace coldbase::format {

// Values are kept as offsets from a base, in as few whole bytes as their range needs. Values that
// rise by a constant step take no bytes.
class PackedIntegers {
 public:
  PackedIntegers() = default;
  explicit PackedIntegers(std::span<const std::uint64_t> values);

  std::uint64_t operator[](std::size_t index) const {
    return base_ + index * step_ + (LoadLittle(&offsets_[index * width_]) & mask_);
  }

  std::size_t HeapBytes() const { return width_ == 0 ? 0 : offsets_.capacity(); }

 private:
  std::uint64_t base_ = 0;
  std::uint64_t step_ = 0;
  std::uint64_t mask_ = 0;
  std::size_t width_ = 0;
  // Padded, so that every element can be loaded as a whole word.
  std::string offsets_ = std::string(kWordBytes, '\0');
};

}  // namespace coldbase::format
