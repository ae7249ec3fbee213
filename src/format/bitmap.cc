#include "format/bitmap.h"

#include <algorithm>
#include <bit>

#include "format/compression.h"
#include "format/errors.h"

namespace coldbase::format {

Result<Bitmap> Bitmap::Read(ByteReader& reader, std::size_t rows) {
  const std::uint64_t count = reader.Varint();
  if (!reader.ok()) return Malformed("bitmap");
  Bitmap bitmap;
  if (count == 0) return bitmap;
  CB_ASSIGN(bitmap.bits_, ReadChunk(reader, (rows + 7) / 8));
  for (std::size_t padding = rows; padding % 8 != 0; ++padding) {
    if (bitmap.Contains(padding)) return Malformed("bitmap");
  }
  if (bitmap.Count() != count) return Malformed("bitmap");
  return bitmap;
}

void Bitmap::AppendTo(std::string& out, std::size_t rows) const {
  AppendVarint(out, Count());
  if (empty()) return;
  std::string padded = bits_;
  padded.resize((rows + 7) / 8);
  AppendChunk(out, padded);
}

std::size_t Bitmap::CountBelow(std::size_t end) const {
  std::size_t count = 0;
  for (const char byte : std::string_view(bits_).substr(0, end / 8))
    count += std::popcount(static_cast<std::uint8_t>(byte));
  for (std::size_t row = end - end % 8; row < end; ++row) count += Contains(row) ? 1 : 0;
  return count;
}

Bitmap Bitmap::Slice(std::size_t first, std::size_t end) const {
  Bitmap slice;
  for (std::size_t row = first; row < std::min(end, 8 * bits_.size()); ++row) {
    if (Contains(row)) slice.Insert(row - first);
  }
  return slice;
}

}  // namespace coldbase::format
