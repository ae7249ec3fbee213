#include "table/cells/row_key_filter.h"

#include "base/text.h"

namespace coldbase::table {

RowKeyFilter::Fit RowKeyFilter::Judge(std::size_t place, std::uint8_t byte) const {
  const auto letter = static_cast<char>(byte);
  if (folds && (byte < ' ' || byte > '~')) return Fit::kWhateverFollows;
  if (place == text.size())
    return !whole || byte == ' ' || separator.starts_with(letter) ? Fit::kWhateverFollows
                                                                  : Fit::kNo;
  const bool same =
      folds ? SameIgnoringCase({&letter, 1}, {&text[place], 1}) : letter == text[place];
  return same ? Fit::kSoFar : Fit::kNo;
}

std::optional<std::string> RowKeyFilter::Skip(std::string_view row_key) const {
  if (!row_key.starts_with(stem)) return row_key < stem ? stem : "";
  const std::string_view rest = row_key.substr(stem.size());
  std::size_t place = 0;
  for (;; ++place) {
    if (place == rest.size())
      return place == text.size() ? std::nullopt : std::optional(std::string(row_key) + '\0');
    const Fit fit = Judge(place, rest[place]);
    if (fit == Fit::kWhateverFollows) return std::nullopt;
    if (fit == Fit::kNo) break;
  }
  do {
    for (unsigned byte = static_cast<std::uint8_t>(rest[place]) + 1; byte <= UINT8_MAX; ++byte) {
      if (Judge(place, byte) != Fit::kNo)
        return std::string(row_key.substr(0, stem.size() + place)) + static_cast<char>(byte);
    }
  } while (place-- > 0);
  return "";
}

}  // namespace coldbase::table
