// Turns HBase's names into identifiers that MariaDB accepts.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "base/result.h"
#include "sql_client/quote.h"

namespace coldbase::cells {

inline constexpr std::size_t kMaxNameCharacters = 64;

// Returns the first `characters` characters of the UTF-8 `name`, without surrounding spaces.
std::string TruncateName(std::string_view name, std::size_t characters = kMaxNameCharacters);

// Parses `table` or `database.table`. A name that itself contains a dot must be in backticks.
Result<sql::TableName> ParseSqlName(std::string_view text);

// Allocates unique names to the columns of one table.
class ColumnNames {
 public:
  // Returns the first unused name among `wanted`, `fallback`, `fallback_2`, `fallback_3` and so on.
  // Letter case is ignored. Both arguments must be plain text.
  std::string Allocate(std::string_view wanted, std::string_view fallback);

 private:
  std::set<std::u32string> taken_;
};

}  // namespace coldbase::cells
