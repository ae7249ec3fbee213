// A set of a block's rows, such as those that are null or deleted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/bytes.h"
#include "base/result.h"

namespace coldbase::format {

// An empty bitmap allocates no memory.
class Bitmap {
 public:
  static Result<Bitmap> Read(ByteReader& reader, std::size_t rows);
  // Returns a bitmap that contains every row below `rows`, and perhaps a few more.
  static Bitmap AtLeast(std::size_t rows) {
    Bitmap bitmap;
    bitmap.bits_.assign((rows + 7) / 8, '\xFF');
    return bitmap;
  }
  // Appends the encoded bitmap. `rows` must be greater than every member.
  void AppendTo(std::string& out, std::size_t rows) const;

  void Insert(std::size_t row) {
    if (row / 8 >= bits_.size()) bits_.resize(row / 8 + 1);
    bits_[row / 8] = static_cast<char>(static_cast<std::uint8_t>(bits_[row / 8]) | 1U << row % 8);
  }

  bool Contains(std::size_t row) const {
    return row / 8 < bits_.size() &&
           (static_cast<std::uint8_t>(bits_[row / 8]) >> row % 8 & 1) != 0;
  }

  bool empty() const { return bits_.empty(); }
  std::size_t Count() const { return CountBelow(8 * bits_.size()); }
  std::size_t CountBelow(std::size_t end) const;
  // Returns the members from `first` up to `end`, each less `first`.
  Bitmap Slice(std::size_t first, std::size_t end) const;
  std::size_t HeapBytes() const { return empty() ? 0 : bits_.capacity(); }

 private:
  std::string bits_;
};

}  // namespace coldbase::format
