#include "cells/map/sql_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "base/text.h"
#include "base/utf8.h"

namespace coldbase::cells {
namespace {

// Returns the same value for any two names that MariaDB treats as the same column name.
std::u32string FoldCase(std::string_view name) {
  static auto* const kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::u32string codes = DecodeUtf8(Lower(name)).value_or(U"");
  for (char32_t& code : codes) {
    // If the locale is not installed, assume that any two non-ASCII letters may be equal.
    if (code >= 0x80) code = kUnicode != nullptr ? towlower_l(code, kUnicode) : U'?';
  }
  return codes;
}

bool IsSqlName(const std::string& name) {
  return !name.empty() && IsPlainText(name) && TruncateName(name) == name;
}

}  // namespace

std::string TruncateName(std::string_view name, std::size_t characters) {
  std::size_t end = 0;
  for (; end < name.size(); ++end) {
    const bool starts_character = (name[end] & 0xC0) != 0x80;
    if (starts_character && characters-- == 0) break;
  }
  return std::string(Trim(name.substr(0, end)));
}

Result<sql::TableName> ParseSqlName(std::string_view text) {
  CB_ASSIGN(const auto parts, sql::SplitNames(text, '.'));
  if (parts.size() > 2 || !std::ranges::all_of(parts, IsSqlName)) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("write TABLE or DB.TABLE, each 1 to {} printable characters with no "
                            "space at either end; put a name with a dot in backticks",
                            kMaxNameCharacters));
  }
  return sql::TableName{parts.size() == 2 ? parts.front() : "", parts.back()};
}

std::string ColumnNames::Allocate(std::string_view wanted, std::string_view fallback) {
  std::string name = TruncateName(wanted);
  for (int attempt = 1; !taken_.insert(FoldCase(name)).second; ++attempt) {
    const std::string suffix = attempt == 1 ? "" : fmt::format("_{}", attempt);
    name = TruncateName(fallback, kMaxNameCharacters - suffix.size()) + suffix;
  }
  return name;
}

}  // namespace coldbase::cells
