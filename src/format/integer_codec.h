// Codecs for a sequence of at most kMaxValues integers. The caller stores the length of the
// sequence. An empty sequence takes no bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "format/packed_integers.h"
#include "format/repeats.h"

namespace coldbase::format {

// The first byte of a stored sequence.
enum class IntegerCodec : std::uint8_t {
  kLinear = 0,
  kBitPacked = 1,
  kPlanes = 2,
  kDelta = 3,
  kRuns = 4,
  kDictionary = 5,
};

// Appends the values, choosing a codec from their statistics.
void AppendIntegers(std::string& out, std::span<const std::uint64_t> values);

// The same, for values that are known to gain nothing from a dictionary.
void AppendIntegersWithoutDictionary(std::string& out, std::span<const std::uint64_t> values);

// Forces the outermost codec. For kLinear the values must have a constant step.
void AppendIntegers(std::string& out, std::span<const std::uint64_t> values, IntegerCodec codec);

// Returns a dictionary of the values, if it would make them smaller.
std::optional<Repeats> ChooseDictionary(std::span<const std::uint64_t> values);

// Reads a sequence that fills `stored` without decoding it, if its codec allows that. The
// kWordBytes that follow `stored` must be readable.
std::optional<PackedIntegers> BorrowIntegers(std::string_view stored, std::size_t count);

// `depth` is how many codecs enclose this sequence.
Result<std::vector<std::uint64_t>> ReadIntegers(ByteReader& reader, std::size_t count,
                                                int depth = 0);

}  // namespace coldbase::format
