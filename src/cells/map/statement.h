// The CREATE TABLE that puts an existing HBase table into SQL. See docs/mapping.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hbase/data.h"
#include "sql_client/quote.h"

namespace coldbase::cells {

struct MappedColumn {
  std::string name;
  std::string type;   // As SQL.
  std::string entry;  // Its entry in MAPPING, such as ":key" or "info:age#b".
};

struct MappedTable {
  sql::TableName name;  // Its database may be empty.
  hbase::TableName source;
  std::vector<MappedColumn> columns;
  std::vector<std::string> primary_key;  // May be empty.
  std::string key_separator;             // For a key of several parts.
  std::vector<std::string> comments;     // Each becomes a line of SQL comment. May hold any bytes.
};

// Whether a MAPPING entry can name this family or qualifier, with the same meaning in every SQL
// mode.
bool IsMappableName(std::string_view name);

// Returns the statement, which ends in a semicolon and a newline. Text columns are in utf8mb4
// unless their type says otherwise.
std::string CreateStatement(const MappedTable& table);

}  // namespace coldbase::cells
