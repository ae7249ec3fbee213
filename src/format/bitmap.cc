#include "format/bitmap.h"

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

std::size_t Bitmap::Count() const {
  std::size_t count = 0;
  for (const char byte : bits_) count += std::popcount(static_cast<std::uint8_t>(byte));
  return count;
}

}  // namespace coldbase::format
