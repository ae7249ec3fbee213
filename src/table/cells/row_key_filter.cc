#include "table/cells/row_key_filter.h"

#include "base/text.h"

namespace coldbase::table {

RowKeyFilter::Match RowKeyFilter::MatchByte(std::size_t offset, std::uint8_t byte) const {
  const auto letter = static_cast<char>(byte);
  if (folds && (byte < ' ' || byte > '~')) return Match::kAnySuffix;
  if (offset == text.size())
    return !whole || byte == ' ' || separator.starts_with(letter) ? Match::kAnySuffix : Match::kNo;
  const bool same =
      folds ? SameIgnoringCase({&letter, 1}, {&text[offset], 1}) : letter == text[offset];
  return same ? Match::kSoFar : Match::kNo;
}

std::optional<std::string> RowKeyFilter::Skip(std::string_view row_key) const {
  if (!row_key.starts_with(stem)) return row_key < stem ? stem : "";
  const std::string_view rest = row_key.substr(stem.size());
  std::size_t offset = 0;
  for (;; ++offset) {
    if (offset == rest.size())
      return offset == text.size() ? std::nullopt : std::optional(std::string(row_key) + '\0');
    const Match match = MatchByte(offset, rest[offset]);
    if (match == Match::kAnySuffix) return std::nullopt;
    if (match == Match::kNo) break;
  }
  // Like an odometer, raise the first byte that does not match. If no higher byte matches there, go
  // back one position.
  do {
    for (unsigned byte = static_cast<std::uint8_t>(rest[offset]) + 1; byte <= UINT8_MAX; ++byte) {
      if (MatchByte(offset, byte) != Match::kNo)
        return std::string(row_key.substr(0, stem.size() + offset)) + static_cast<char>(byte);
    }
  } while (offset-- > 0);
  return "";
}

}  // namespace coldbase::table
