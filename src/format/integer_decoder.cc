#include <utility>

#include "format/compression.h"
#include "format/errors.h"
#include "format/integer_codec.h"
#include "format/repeats.h"
#include "format/words.h"

namespace coldbase::format {
namespace {

using Integers = std::vector<std::uint64_t>;

Result<Integers> ReadLinear(ByteReader& reader, std::size_t count) {
  std::uint64_t next = reader.Varint();
  const std::uint64_t step = Unzigzag(reader.Varint());
  if (!reader.ok()) return Malformed("linear integers");
  Integers values(count);
  for (std::uint64_t& value : values) value = std::exchange(next, next + step);
  return values;
}

Result<Integers> ReadBitPacked(ByteReader& reader, std::size_t count) {
  const std::uint64_t base = reader.Varint();
  const std::size_t bits = reader.Fixed(1);
  std::string packed(reader.Bytes((count * bits + 7) / 8));
  if (!reader.ok() || bits > 64) return Malformed("bit-packed integers");
  packed.append(2 * kWordBytes, '\0');
  const std::uint64_t mask = LowMask(bits);
  Integers values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const char* from = &packed[i * bits / 8];
    const std::size_t shift = i * bits % 8;
    // Shift in two steps, because `shift` may be 0 and a single shift by 64 is undefined.
    const std::uint64_t spill = LoadLittle(from + kWordBytes) << 1 << (63 - shift);
    values[i] = base + ((LoadLittle(from) >> shift | spill) & mask);
  }
  return values;
}

Result<Integers> ReadPlanes(ByteReader& reader, std::size_t count) {
  const std::uint64_t base = reader.Varint();
  const std::size_t width = reader.Fixed(1);
  if (!reader.ok() || width > kWordBytes) return Malformed("byte planes");
  Integers values(count, base);
  for (std::size_t shift = 0; shift < 8 * width; shift += 8) {
    CB_ASSIGN(const std::string plane, ReadChunk(reader, count));
    for (std::size_t i = 0; i < count; ++i) {
      values[i] += std::uint64_t{static_cast<std::uint8_t>(plane[i])} << shift;
    }
  }
  return values;
}

Result<Integers> ReadDelta(ByteReader& reader, std::size_t count, int depth) {
  const std::uint64_t first = reader.Varint();
  if (!reader.ok()) return Malformed("deltas");
  CB_ASSIGN(const Integers deltas, ReadIntegers(reader, count - 1, depth));
  Integers values(count, first);
  for (std::size_t i = 1; i < count; ++i) values[i] = values[i - 1] + Unzigzag(deltas[i - 1]);
  return values;
}

Result<Integers> ReadRepeats(ByteReader& reader, IntegerCodec codec, std::size_t count, int depth) {
  const std::uint64_t size = reader.Varint();
  if (size == 0 || size > count) return Malformed("count of repeated integers");
  CB_ASSIGN(const Integers kept, ReadIntegers(reader, size, depth));
  const bool runs = codec == IntegerCodec::kRuns;
  CB_ASSIGN(Integers layout, ReadIntegers(reader, runs ? size : count, depth));
  return runs ? ExpandRuns(kept, layout, count) : ExpandCodes(kept, std::move(layout));
}

}  // namespace

std::optional<PackedIntegers> BorrowIntegers(std::string_view stored, std::size_t count) {
  ByteReader reader(stored);
  const auto codec = static_cast<IntegerCodec>(reader.Fixed(1));
  const std::uint64_t base = reader.Varint();
  if (codec == IntegerCodec::kLinear) {
    const std::uint64_t step = Unzigzag(reader.Varint());
    if (reader.Finished()) return PackedIntegers::Linear(base, step);
  } else if (codec == IntegerCodec::kBitPacked) {
    const std::size_t bits = reader.Fixed(1);
    const std::string_view offsets = reader.Bytes((count * bits + 7) / 8);
    if (reader.Finished() && bits <= PackedIntegers::kMaxBorrowedBits)
      return PackedIntegers::Borrowing(base, bits, offsets);
  }
  return std::nullopt;
}

Result<Integers> ReadIntegers(ByteReader& reader, std::size_t count, int depth) {
  if (count == 0) return Integers();
  const auto codec = static_cast<IntegerCodec>(reader.Fixed(1));
  if (!reader.ok() || count > kMaxValues || depth > kMaxCodecDepth) return Malformed("integers");
  switch (codec) {
    case IntegerCodec::kLinear:
      return ReadLinear(reader, count);
    case IntegerCodec::kBitPacked:
      return ReadBitPacked(reader, count);
    case IntegerCodec::kPlanes:
      return ReadPlanes(reader, count);
    case IntegerCodec::kDelta:
      return ReadDelta(reader, count, depth + 1);
    case IntegerCodec::kRuns:
    case IntegerCodec::kDictionary:
      return ReadRepeats(reader, codec, count, depth + 1);
  }
  return Unknown("integer codec", static_cast<std::uint8_t>(codec));
}

}  // namespace coldbase::format
