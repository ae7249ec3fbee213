#include <algorithm>
#include <optional>

#include "format/compression.h"
#include "format/integer_codec.h"
#include "format/integer_stats.h"
#include "format/repeats.h"
#include "format/words.h"

namespace coldbase::format {
namespace {

// With fewer values than this, a transform saves less than its header costs.
constexpr std::size_t kMinTransformedValues = 16;
// A transform slows decoding, so its estimate has to be at most this share of the alternative's.
constexpr double kRequiredGain = 0.9;

// The transforms that may still be tried. A transform is not applied again to its own output.
struct Transforms {
  bool delta = true;
  bool runs = true;
  bool dictionary = true;
};

void AppendBest(std::string& out, IntegerSpan values, Transforms transforms);

void AppendCodec(std::string& out, IntegerCodec codec) { out.push_back(static_cast<char>(codec)); }

void AppendLinear(std::string& out, std::uint64_t first, std::uint64_t step) {
  AppendCodec(out, IntegerCodec::kLinear);
  AppendVarint(out, first);
  AppendVarint(out, Zigzag(step));
}

void AppendBitPacked(std::string& out, IntegerSpan values, Extent extent) {
  const std::size_t bits = BitsFor(extent.spread);
  AppendCodec(out, IntegerCodec::kBitPacked);
  AppendVarint(out, extent.min);
  AppendFixed(out, bits, 1);
  const std::size_t start = out.size();
  const std::size_t size = (values.size() * bits + 7) / 8;
  out.resize(start + size + kWordBytes);
  char* to = &out[start];
  std::uint64_t word = 0;
  std::size_t filled = 0;
  for (const std::uint64_t value : values) {
    const std::uint64_t offset = value - extent.min;
    word |= offset << filled;
    filled += bits;
    if (filled < 64) continue;
    StoreLittle(to, word);
    to += kWordBytes;
    filled -= 64;
    word = filled == 0 ? 0 : offset >> (bits - filled);
  }
  StoreLittle(to, word);
  out.resize(start + size);
}

void AppendPlanes(std::string& out, IntegerSpan values, Extent extent) {
  const std::size_t width = BytesFor(extent.spread);
  AppendCodec(out, IntegerCodec::kPlanes);
  AppendVarint(out, extent.min);
  AppendFixed(out, width, 1);
  std::string plane(values.size(), '\0');
  for (std::size_t shift = 0; shift < 8 * width; shift += 8) {
    std::ranges::transform(values, plane.begin(), [min = extent.min, shift](std::uint64_t value) {
      return static_cast<char>((value - min) >> shift);
    });
    AppendChunk(out, plane);
  }
}

// Bit-packed values can be read without decoding, so byte planes are used only if they are clearly
// smaller.
void AppendOffsets(std::string& out, IntegerSpan values, Extent extent) {
  const std::size_t start = out.size();
  if (values.size() >= kMinTransformedValues) {
    AppendPlanes(out, values, extent);
    const auto packed_bytes = static_cast<double>(values.size() * BitsFor(extent.spread)) / 8;
    if (static_cast<double>(out.size() - start) < packed_bytes * kRequiredGain) return;
    out.resize(start);
  }
  AppendBitPacked(out, values, extent);
}

void AppendDelta(std::string& out, IntegerSpan values, Transforms transforms) {
  std::vector<std::uint64_t> deltas(values.size() - 1);
  for (std::size_t i = 0; i < deltas.size(); ++i) deltas[i] = Zigzag(values[i + 1] - values[i]);
  AppendCodec(out, IntegerCodec::kDelta);
  AppendVarint(out, values.front());
  transforms.delta = false;
  AppendBest(out, deltas, transforms);
}

void AppendRepeats(std::string& out, IntegerCodec codec, IntegerSpan values, const Repeats& repeats,
                   Transforms transforms) {
  std::vector<std::uint64_t> kept(repeats.kept.size());
  std::ranges::transform(repeats.kept, kept.begin(), [&](std::size_t i) { return values[i]; });
  AppendCodec(out, codec);
  AppendVarint(out, kept.size());
  transforms.runs = false;
  if (codec == IntegerCodec::kDictionary) transforms.dictionary = false;
  AppendBest(out, kept, transforms);
  AppendBest(out, repeats.layout, {.delta = false, .runs = false, .dictionary = false});
}

std::optional<Repeats> FindDictionary(IntegerSpan values, std::size_t max_distinct) {
  return FindDistinct(values, max_distinct, [](std::uint64_t value) { return MixBits(value); });
}

// Returns a dictionary encoding, if it would take fewer than `bits` per value.
std::optional<Repeats> FindDictionaryUnder(IntegerSpan values, Extent extent, double bits) {
  // A dictionary cannot help if the offsets fit in one byte, or already take under one bit each.
  if (BytesFor(extent.spread) < 2 || bits < 1) return std::nullopt;
  auto dictionary = FindDictionary(values, values.size() / 3);
  if (!dictionary) return std::nullopt;
  const double entry_bits = static_cast<double>(dictionary->kept.size() * BitsFor(extent.spread)) /
                            static_cast<double>(values.size());
  if (EstimateBits(dictionary->layout, 0) + entry_bits >= bits) return std::nullopt;
  return dictionary;
}

void AppendBest(std::string& out, IntegerSpan values, Transforms transforms) {
  if (values.empty()) return;
  if (const auto step = ConstantStep(values)) return AppendLinear(out, values.front(), *step);
  if (values.size() < kMinTransformedValues) return AppendOffsets(out, values, ExtentOf(values));
  if (transforms.runs && CountRuns(values) <= values.size() / 2) {
    return AppendRepeats(out, IntegerCodec::kRuns, values, FindRuns(values), transforms);
  }
  const Extent extent = ExtentOf(values);
  if (!transforms.delta && !transforms.dictionary) return AppendOffsets(out, values, extent);

  const double bits_to_beat = EstimateBits(values, extent.min) * kRequiredGain;
  const double delta_bits = transforms.delta ? EstimateDeltaBits(values) : bits_to_beat;
  if (transforms.dictionary) {
    if (const auto found =
            FindDictionaryUnder(values, extent, std::min(bits_to_beat, delta_bits))) {
      return AppendRepeats(out, IntegerCodec::kDictionary, values, *found, transforms);
    }
  }
  if (delta_bits < bits_to_beat) return AppendDelta(out, values, transforms);
  AppendOffsets(out, values, extent);
}

}  // namespace

std::optional<Repeats> ChooseDictionary(IntegerSpan values) {
  if (values.size() < kMinTransformedValues || ConstantStep(values) ||
      CountRuns(values) <= values.size() / 2) {
    return std::nullopt;
  }
  const Extent extent = ExtentOf(values);
  return FindDictionaryUnder(
      values, extent,
      std::min(EstimateBits(values, extent.min) * kRequiredGain, EstimateDeltaBits(values)));
}

void AppendIntegersWithoutDictionary(std::string& out, IntegerSpan values) {
  AppendBest(out, values, {.dictionary = false});
}

void AppendIntegers(std::string& out, IntegerSpan values) { AppendBest(out, values, {}); }

void AppendIntegers(std::string& out, IntegerSpan values, IntegerCodec codec) {
  if (values.empty()) return;
  switch (codec) {
    case IntegerCodec::kLinear:
      return AppendLinear(out, values.front(), ConstantStep(values).value());
    case IntegerCodec::kBitPacked:
      return AppendBitPacked(out, values, ExtentOf(values));
    case IntegerCodec::kPlanes:
      return AppendPlanes(out, values, ExtentOf(values));
    case IntegerCodec::kDelta:
      return AppendDelta(out, values, {});
    case IntegerCodec::kRuns:
      return AppendRepeats(out, codec, values, FindRuns(values), {});
    case IntegerCodec::kDictionary:
      return AppendRepeats(out, codec, values, FindDictionary(values, values.size()).value(), {});
  }
}

}  // namespace coldbase::format
