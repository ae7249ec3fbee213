#include "format/integer_stats.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "format/words.h"

namespace coldbase::format {
namespace {

constexpr std::size_t kMaxSamples = 512;

// Element n is the amount by which n * log2(n) grows when n grows by one.
const std::array<float, kMaxSamples>& EntropySteps() {
  static const auto kSteps = [] {
    std::array<float, kMaxSamples> steps{};
    for (std::size_t count = 1; count < kMaxSamples; ++count) {
      const auto n = static_cast<double>(count);
      steps[count] = static_cast<float>((n + 1) * std::log2(n + 1) - n * std::log2(n));
    }
    return steps;
  }();
  return kSteps;
}

double SamplePlaneEntropy(std::size_t count, auto value_at) {
  const std::size_t size = std::min(count, kMaxSamples);
  // Use an odd stride, so that the sample does not alias with data whose period is a power of two.
  const std::size_t stride = (count / size - 1) | 1;
  std::array<std::uint64_t, kMaxSamples> sample;
  std::uint64_t used_bits = 0;
  for (std::size_t i = 0; i < size; ++i) {
    sample[i] = value_at(i * stride);
    used_bits |= sample[i];
  }
  const auto& steps = EntropySteps();
  const auto samples = static_cast<double>(size);
  double bits = 0;
  for (std::size_t plane = 0; plane < BytesFor(used_bits); ++plane) {
    std::array<std::uint16_t, 256> seen{};
    float repetition = 0;
    for (std::size_t i = 0; i < size; ++i)
      repetition += steps[seen[sample[i] >> 8 * plane & 0xFF]++];
    bits += std::log2(samples) - repetition / samples;
  }
  return bits;
}

}  // namespace

Extent ExtentOf(IntegerSpan values) {
  std::uint64_t min = UINT64_MAX;
  std::uint64_t max = 0;
  for (const std::uint64_t value : values) {
    min = std::min(min, value);
    max = std::max(max, value);
  }
  return {min, max - min};
}

std::optional<std::uint64_t> ConstantStep(IntegerSpan values) {
  const std::uint64_t step = values.size() > 1 ? values[1] - values[0] : 0;
  for (std::size_t i = 2; i < values.size(); ++i) {
    if (values[i] - values[i - 1] != step) return std::nullopt;
  }
  return step;
}

std::size_t CountRuns(IntegerSpan values) {
  std::size_t runs = 1;
  for (std::size_t i = 1; i < values.size(); ++i) runs += values[i] != values[i - 1] ? 1 : 0;
  return runs;
}

double EstimateBits(IntegerSpan values, std::uint64_t base) {
  return SamplePlaneEntropy(values.size(), [&](std::size_t i) { return values[i] - base; });
}

double EstimateDeltaBits(IntegerSpan values) {
  return SamplePlaneEntropy(values.size() - 1,
                            [&](std::size_t i) { return Zigzag(values[i + 1] - values[i]); });
}

}  // namespace coldbase::format
