#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace coldbase::table {

// The row keys that may begin with some text, where a collation lets it be spelled in several ways.
struct RowKeyFilter {
  std::string stem;  // What all of them begin with.
  std::string text;  // What follows. Printable ASCII, if `folds`.
  // Letters may be in either case, and any character that is not printable ASCII may equal
  // anything.
  bool folds = false;
  // The text is the whole value, so only padding or the separator can follow.
  bool whole = false;
  std::string separator;

  // Nullopt if the key passes. Otherwise the least key after it that may, or empty if none does.
  std::optional<std::string> Skip(std::string_view row_key) const;

 private:
  enum class Fit : std::uint8_t { kNo, kSoFar, kWhateverFollows };
  Fit Judge(std::size_t place, std::uint8_t byte) const;
};

}  // namespace coldbase::table
