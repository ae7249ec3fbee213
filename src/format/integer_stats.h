// Cheap facts about a sequence of integers, from which a codec is chosen. No sequence is empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace coldbase::format {

using IntegerSpan = std::span<const std::uint64_t>;

struct Extent {
  std::uint64_t min = 0;
  std::uint64_t spread = 0;  // The greatest value less the least.
};

Extent ExtentOf(IntegerSpan values);

// The difference modulo 2^64 between neighbours, if it is the same throughout.
std::optional<std::uint64_t> ConstantStep(IntegerSpan values);

// How many stretches of equal values there are.
std::size_t CountRuns(IntegerSpan values);

// Estimates from a sample of the bits for each value that entropy-coded byte planes would take: of
// the values less `base`, and of the differences between neighbours, which needs two values.
double EstimateBits(IntegerSpan values, std::uint64_t base);
double EstimateDeltaBits(IntegerSpan values);

}  // namespace coldbase::format
