#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "table/codec/record_bytes.h"
#include "table/schema/table_spec.h"

namespace coldbase::table {

// The padding at the end of a CHAR or BINARY value: a space of 1, 2 or 4 bytes, or a zero byte.
class Padding {
 public:
  Padding() = default;
  explicit Padding(const Charset::Traits& charset)
      : pattern_(charset.pad_pattern), width_(charset.min_bytes) {}

  std::string_view Strip(std::string_view text) const {
    while (EndsWith(text, sizeof pattern_)) text.remove_suffix(sizeof pattern_);
    if (width_ == 1) {
      while (EndsWith(text, 1)) text.remove_suffix(1);
    } else {
      while (EndsWith(text, width_)) text.remove_suffix(width_);
    }
    return text;
  }

  // Returns false unless `size` is a whole number of pad characters.
  bool Fill(Byte* to, std::size_t size) const {
    if (width_ == 1) {
      std::memset(to, static_cast<Byte>(pattern_), size);
      return true;
    }
    if (size % width_ != 0) return false;
    for (std::size_t at = 0; at < size; at += width_) StoreLittle(to + at, pattern_, width_);
    return true;
  }

 private:
  bool EndsWith(std::string_view text, std::size_t size) const {
    return text.size() >= size &&
           std::memcmp(text.data() + text.size() - size, &pattern_, size) == 0;
  }

  std::uint64_t pattern_ = 0;  // The pad character, repeated.
  std::size_t width_ = 1;
};

}  // namespace coldbase::table
