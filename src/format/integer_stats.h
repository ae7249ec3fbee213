// Cheap statistics of a sequence of integers, from which a codec is chosen. The sequence must not
// be empty.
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

// Returns the difference modulo 2^64 between adjacent values, if it is the same throughout.
std::optional<std::uint64_t> ConstantStep(IntegerSpan values);

// Returns the number of runs of equal values.
std::size_t CountRuns(IntegerSpan values);

// These estimate, from a sample, the bits per value that entropy-coded byte planes would take.
// EstimateBits is for the values minus `base`. EstimateDeltaBits is for the differences between
// adjacent values, and needs at least two values.
double EstimateBits(IntegerSpan values, std::uint64_t base);
double EstimateDeltaBits(IntegerSpan values);

}  // namespace coldbase::format
