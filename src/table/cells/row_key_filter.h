#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace coldbase::table {

// Matches the row keys that may begin with a given text, under a collation that lets the text be
// spelled in several ways. A scan uses it to seek past the keys that cannot match.
struct RowKeyFilter {
  std::string stem;  // The exact bytes that every matching key begins with.
  std::string text;  // The text that follows the stem. It is printable ASCII if `folds` is set.
  // Letters may be in either case, and any character that is not printable ASCII may equal
  // anything.
  bool folds = false;
  // The text is the whole value, so only padding or the separator can follow.
  bool whole = false;
  std::string separator;

  // Returns nullopt if the key may match. Otherwise returns the lowest later key that may match, or
  // an empty string if there is none.
  std::optional<std::string> Skip(std::string_view row_key) const;

 private:
  enum class Match : std::uint8_t { kNo, kSoFar, kAnySuffix };
  Match MatchByte(std::size_t offset, std::uint8_t byte) const;
};

}  // namespace coldbase::table
