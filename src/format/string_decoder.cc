#include <algorithm>
#include <numeric>
#include <utility>

#include "format/compression.h"
#include "format/errors.h"
#include "format/integer_codec.h"
#include "format/repeats.h"
#include "format/string_codec.h"

namespace coldbase::format {
namespace {

using Integers = std::vector<std::uint64_t>;

// Returns a sequence with one entry for each of these lengths. The caller fills in the bytes.
Result<DecodedStrings> AllocateStrings(Integers lengths) {
  const std::size_t count = lengths.size();
  DecodedStrings strings;
  Integers bounds(count + 1);
  for (std::size_t i = 0; i < count; ++i) {
    if (lengths[i] > UINT64_MAX - bounds[i]) return Malformed("string length");
    bounds[i + 1] = bounds[i] + lengths[i];
  }
  strings.entries.bounds = std::move(bounds);
  strings.picks = std::move(lengths);
  std::iota(strings.picks.begin(), strings.picks.end(), 0);
  return strings;
}

Result<DecodedStrings> ReadLengths(ByteReader& reader, std::size_t count, int depth) {
  CB_ASSIGN(Integers lengths, ReadIntegers(reader, count, depth));
  return AllocateStrings(std::move(lengths));
}

Result<DecodedStrings> ReadPlain(ByteReader& reader, std::size_t count, int depth) {
  CB_ASSIGN(DecodedStrings strings, ReadLengths(reader, count, depth));
  CB_ASSIGN(strings.entries.bytes, ReadChunk(reader, strings.entries.bounds.back()));
  return strings;
}

Result<DecodedStrings> ReadPrefixed(ByteReader& reader, std::size_t count, int depth) {
  CB_ASSIGN(DecodedStrings strings, ReadLengths(reader, count, depth));
  const Integers& bounds = strings.entries.bounds;
  if (bounds.back() > kMaxPrefixedBytes) return Malformed("string length");
  CB_ASSIGN(const Integers shared, ReadIntegers(reader, count, depth));
  std::uint64_t suffix_bytes = 0;
  std::uint64_t length_before = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t length = bounds[i + 1] - bounds[i];
    if (shared[i] > std::min(length, length_before)) return Malformed("string prefix");
    suffix_bytes += length - shared[i];
    length_before = length;
  }
  CB_ASSIGN(const std::string suffixes, ReadChunk(reader, suffix_bytes));

  strings.entries.bytes = std::string(bounds.back(), '\0');
  const char* before = strings.entries.bytes.data();
  const char* suffix = suffixes.data();
  for (std::size_t i = 0; i < count; ++i) {
    char* text = &strings.entries.bytes[bounds[i]];
    const std::uint64_t rest = bounds[i + 1] - bounds[i] - shared[i];
    std::copy_n(suffix, rest, std::copy_n(before, shared[i], text));
    suffix += rest;
    before = text;
  }
  return strings;
}

Result<DecodedStrings> ReadTransposed(ByteReader& reader, std::size_t count) {
  const std::size_t length = reader.Fixed(1);
  if (!reader.ok()) return Malformed("string length");
  CB_ASSIGN(DecodedStrings strings, AllocateStrings(Integers(count, length)));
  strings.entries.bytes = std::string(count * length, '\0');
  char* bytes = strings.entries.bytes.data();
  for (std::size_t position = 0; position < length; ++position) {
    CB_ASSIGN(const std::string plane, ReadChunk(reader, count));
    std::size_t to = position;
    for (const char byte : plane) bytes[std::exchange(to, to + length)] = byte;
  }
  return strings;
}

Result<DecodedStrings> ReadRepeats(ByteReader& reader, StringCodec codec, std::size_t count,
                                   int depth) {
  const std::uint64_t size = reader.Varint();
  if (size == 0 || size > count) return Malformed("count of repeated strings");
  CB_ASSIGN(DecodedStrings strings, ReadStrings(reader, size, depth));
  const bool runs = codec == StringCodec::kRuns;
  CB_ASSIGN(Integers layout, ReadIntegers(reader, runs ? size : count, depth));
  CB_ASSIGN(strings.picks, runs ? ExpandRuns(strings.picks, layout, count)
                                : ExpandCodes(strings.picks, std::move(layout)));
  return strings;
}

}  // namespace

Result<DecodedStrings> ReadStrings(ByteReader& reader, std::size_t count, int depth) {
  if (count == 0) return DecodedStrings();
  const auto codec = static_cast<StringCodec>(reader.Fixed(1));
  if (!reader.ok() || count > kMaxValues || depth > kMaxCodecDepth) return Malformed("strings");
  switch (codec) {
    case StringCodec::kPlain:
      return ReadPlain(reader, count, depth + 1);
    case StringCodec::kPrefix:
      return ReadPrefixed(reader, count, depth + 1);
    case StringCodec::kTransposed:
      return ReadTransposed(reader, count);
    case StringCodec::kRuns:
    case StringCodec::kDictionary:
      return ReadRepeats(reader, codec, count, depth + 1);
  }
  return Unknown("string codec", static_cast<std::uint8_t>(codec));
}

}  // namespace coldbase::format
