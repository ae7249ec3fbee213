// Integers in little memory, for random access. This is not a stored form.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "format/words.h"

namespace coldbase::format {

// Each value takes the bytes that the range of all needs, and none if they rise by a constant step.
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
  std::string offsets_ = std::string(kWordBytes, '\0');  // Padded, so that any load is one word.
};

}  // namespace coldbase::format
