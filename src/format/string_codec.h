// Codecs for a sequence of at most kMaxValues byte strings. The caller stores the length of the
// sequence. An empty sequence takes no bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "format/repeats.h"

namespace coldbase::format {

// The first byte of a stored sequence.
enum class StringCodec : std::uint8_t {
  kPlain = 0,
  kPrefix = 1,
  kRuns = 2,
  kDictionary = 3,
  kTransposed = 4,
};

// The limit on the decoded size of a kPrefix sequence. A few stored bytes can expand to very many,
// so the decoder needs a bound.
inline constexpr std::size_t kMaxPrefixedBytes = std::size_t{16} << 20;

// The longest strings that kTransposed takes.
inline constexpr std::size_t kMaxTransposedLength = 255;

// A list of strings, concatenated in one buffer.
struct StringList {
  std::string bytes;
  std::vector<std::uint64_t> bounds = {0};  // String i lies between bounds i and i + 1.

  std::size_t size() const { return bounds.size() - 1; }

  std::string_view operator[](std::size_t index) const {
    return {bytes.data() + bounds[index], bounds[index + 1] - bounds[index]};
  }

  // Copies the strings from `first` up to `end`.
  StringList Slice(std::size_t first, std::size_t end) const {
    StringList slice{bytes.substr(bounds[first], bounds[end] - bounds[first]), {}};
    slice.bounds.reserve(end - first + 1);
    for (std::size_t i = first; i <= end; ++i) slice.bounds.push_back(bounds[i] - bounds[first]);
    return slice;
  }

  void Add(std::string_view text) {
    bytes.append(text);
    bounds.push_back(bytes.size());
  }
};

// A decoded sequence, in which a repeated string need not be copied for each position.
struct DecodedStrings {
  StringList entries;
  std::vector<std::uint64_t> picks;  // For each position, the index of its string in `entries`.
};

// Appends the strings, choosing a codec that suits them.
void AppendStrings(std::string& out, const StringList& strings);

// Forces the outermost codec. For kPrefix the strings must fit kMaxPrefixedBytes; for
// kTransposed they must have one length, of at most kMaxTransposedLength.
void AppendStrings(std::string& out, const StringList& strings, StringCodec codec);

// Returns a dictionary of the strings, if it would make them smaller.
std::optional<Repeats> ChooseDictionary(const StringList& strings);

// `depth` is how many codecs enclose this sequence.
Result<DecodedStrings> ReadStrings(ByteReader& reader, std::size_t count, int depth = 0);

}  // namespace coldbase::format
