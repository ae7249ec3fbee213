// Names that MariaDB takes, from names that HBase had.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sql_client/quote.h"

namespace coldbase::explore {

inline constexpr std::size_t kMaxNameCharacters = 64;

// The start of `name`, which is UTF-8, without spaces around it.
std::string Shortened(std::string_view name, std::size_t characters = kMaxNameCharacters);

// Reads `table` or `database.table`. A part with a dot goes in backticks.
Result<sql::TableName> ParseSqlName(std::string_view text);

// The names of one table's columns.
class ColumnNames {
 public:
  // `wanted`, or if that is taken in any letter case `fallback`, or else that with a number. Both
  // must be plain text.
  std::string Take(std::string_view wanted, std::string_view fallback);

 private:
  std::set<std::u32string> taken_;
};

}  // namespace coldbase::explore
