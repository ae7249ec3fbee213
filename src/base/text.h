// Small helpers for text. Those that change or ignore letter case handle only ASCII letters.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace coldbase {

std::string Lower(std::string_view text);
bool SameIgnoringCase(std::string_view left, std::string_view right);
bool Contains(std::string_view text, std::string_view part);
bool IsDigit(char letter);
std::string_view Trim(std::string_view text);

// Returns the trimmed pieces between separators. Empty text has no pieces.
std::vector<std::string> Split(std::string_view text, char separator);

// Returns nullopt unless all of `text` is a decimal integer that fits in 64 bits.
std::optional<std::int64_t> ParseInteger(std::string_view text);

// Returns the number with commas between its thousands, as "1,234".
std::string FormatNumber(std::uint64_t number);

// Formats a count with its noun, as in "1 row" or "1,234 rows".
std::string FormatCount(std::uint64_t count, std::string_view noun);

template <typename Items, typename ToText = std::identity>
std::string Join(const Items& items, std::string_view separator, ToText to_text = {}) {
  std::string joined;
  std::string_view gap;
  for (const auto& item : items) {
    joined.append(gap).append(std::invoke(to_text, item));
    gap = separator;
  }
  return joined;
}

}  // namespace coldbase
