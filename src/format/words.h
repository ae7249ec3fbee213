// Unaligned 64-bit loads and stores, and the integer mappings that the encodings share.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace coldbase::format {

static_assert(std::endian::native == std::endian::little, "words are copied without swapping");

inline constexpr std::size_t kWordBytes = 8;

inline std::uint64_t LoadLittle(const char* from) {
  std::uint64_t word = 0;
  std::memcpy(&word, from, kWordBytes);
  return word;
}

inline void StoreLittle(char* to, std::uint64_t word) { std::memcpy(to, &word, kWordBytes); }

// Stores the low `width` bytes, 1 to 8, most significant first. Overwrites a whole word.
inline void StoreBig(char* to, std::uint64_t value, std::size_t width) {
  StoreLittle(to, __builtin_bswap64(value << (64 - 8 * width)));
}

// `bits` is 0 to 64.
inline std::uint64_t LowMask(std::size_t bits) { return bits == 0 ? 0 : UINT64_MAX >> (64 - bits); }

inline std::size_t BitsFor(std::uint64_t value) { return std::bit_width(value); }
inline std::size_t BytesFor(std::uint64_t value) { return (BitsFor(value) + 7) / 8; }

// A multiplicative hash. Its top bits depend on all the bits of `value`.
inline std::uint64_t MixBits(std::uint64_t value) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t product = value * kGoldenRatio;
  return (product ^ product >> 32) * kGoldenRatio;
}

// Maps differences modulo 2^64 of 0, -1, 1, -2... to 0, 1, 2, 3...
inline std::uint64_t Zigzag(std::uint64_t difference) {
  return (difference << 1) ^ (0 - (difference >> 63));
}

inline std::uint64_t Unzigzag(std::uint64_t folded) { return (folded >> 1) ^ (0 - (folded & 1)); }

}  // namespace coldbase::format
