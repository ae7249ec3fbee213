// Run-length and dictionary encoding, shared by the codecs for integers and for strings. `List` is
// any sequence with size() and operator[], of at most kMaxValues values.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "base/result.h"

namespace coldbase::format {

// The longest sequence that a codec takes. It bounds what a decoder allocates.
inline constexpr std::size_t kMaxValues = 65536;
// How deep codecs may nest. It bounds a decoder's stack and time.
inline constexpr int kMaxCodecDepth = 6;

struct Repeats {
  std::vector<std::uint32_t> kept;    // The positions of the values that have to be stored.
  std::vector<std::uint64_t> layout;  // The run lengths or the dictionary codes.
};

// Run-length encodes `list`, which must not be empty, keeping the first value of each run.
template <typename List>
Repeats FindRuns(const List& list) {
  const std::size_t count = list.size();
  Repeats runs;
  runs.kept.resize(count + 1);
  std::size_t found = 1;
  for (std::size_t i = 1; i < count; ++i) {
    runs.kept[found] = static_cast<std::uint32_t>(i);
    found += list[i] != list[i - 1] ? 1 : 0;
  }
  runs.kept[found] = static_cast<std::uint32_t>(count);
  runs.layout.resize(found);
  for (std::size_t run = 0; run < found; ++run) {
    runs.layout[run] = runs.kept[run + 1] - runs.kept[run];
  }
  runs.kept.resize(found);
  return runs;
}

// Dictionary-encodes `list`. The first occurrence of each value is kept, and has code 0. A later
// occurrence of the nth distinct value has code n. Returns nullopt if there are more than
// `max_distinct` distinct values. Only the top bits of what `hash` returns are used.
template <typename List>
std::optional<Repeats> FindDistinct(const List& list, std::size_t max_distinct, auto hash) {
  const std::size_t count = list.size();
  std::vector<std::uint32_t> slots(std::bit_ceil(2 * max_distinct + 2));
  const int shift = 64 - std::countr_zero(slots.size());
  std::vector<std::remove_cvref_t<decltype(list[0])>> distinct;
  Repeats dictionary;
  dictionary.layout.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = list[i];
    std::size_t slot = hash(value) >> shift;
    while (slots[slot] != 0 && distinct[slots[slot] - 1] != value) {
      slot = (slot + 1) & (slots.size() - 1);
    }
    dictionary.layout[i] = slots[slot];
    if (slots[slot] != 0) continue;
    if (distinct.size() == max_distinct) return std::nullopt;
    distinct.push_back(value);
    dictionary.kept.push_back(static_cast<std::uint32_t>(i));
    slots[slot] = static_cast<std::uint32_t>(distinct.size());
  }
  return dictionary;
}

// The reverse of FindRuns, given one length for each of `kept` and the `count` they must add up to.
Result<std::vector<std::uint64_t>> ExpandRuns(std::span<const std::uint64_t> kept,
                                              std::span<const std::uint64_t> lengths,
                                              std::size_t count);

// The reverse of FindDistinct. The codes must use all of `kept`.
Result<std::vector<std::uint64_t>> ExpandCodes(std::span<const std::uint64_t> kept,
                                               std::vector<std::uint64_t> codes);

}  // namespace coldbase::format
