// Access to the unaligned integers and strings of the server's record and key buffers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace coldbase::table {

static_assert(std::endian::native == std::endian::little);

inline std::string_view ViewOf(const unsigned char* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

inline const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

template <typename Word>
Word LoadWord(const void* from) {
  Word word = 0;
  std::memcpy(static_cast<void*>(&word), from, sizeof word);
  return word;
}

template <typename Word>
void StoreWord(void* to, std::uint64_t value) {
  const auto word = static_cast<Word>(value);
  std::memcpy(to, &word, sizeof word);
}

// Reads a little-endian integer of 1 to 8 bytes. Two words that may overlap cover every width
// without a loop, and without reading past the integer.
inline std::uint64_t LoadLittle(const unsigned char* from, std::size_t width) {
  if (width >= 4) {
    const std::uint64_t high = LoadWord<std::uint32_t>(from + width - 4);
    return LoadWord<std::uint32_t>(from) | high << (8 * (width - 4));
  }
  if (width >= 2) {
    const std::uint64_t high = LoadWord<std::uint16_t>(from + width - 2);
    return LoadWord<std::uint16_t>(from) | high << (8 * (width - 2));
  }
  return *from;
}

inline void StoreLittle(unsigned char* to, std::uint64_t value, std::size_t width) {
  if (width == 8) {
    StoreWord<std::uint64_t>(to, value);
  } else if (width >= 4) {
    StoreWord<std::uint32_t>(to + width - 4, value >> (8 * (width - 4)));
    StoreWord<std::uint32_t>(to, value);
  } else if (width >= 2) {
    StoreWord<std::uint16_t>(to + width - 2, value >> (8 * (width - 2)));
    StoreWord<std::uint16_t>(to, value);
  } else {
    *to = static_cast<unsigned char>(value);
  }
}

// Reverses the low `width` bytes, 1 to 8.
inline std::uint64_t ReverseBytes(std::uint64_t value, std::size_t width) {
  return __builtin_bswap64(value) >> (64 - 8 * width);
}

}  // namespace coldbase::table
