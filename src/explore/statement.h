// The CREATE TABLE that puts an existing HBase table into SQL. See docs/mapping.md.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hbase/data.h"
#include "sql_client/quote.h"

namespace coldbase::explore {

struct MappedColumn {
  std::string name;
  std::string type;   // As SQL.
  std::string entry;  // Of MAPPING, such as ":key" or "info:age#b".
};

struct MappedTable {
  sql::TableName name;  // Its database may be empty.
  hbase::TableName source;
  std::vector<MappedColumn> columns;
  std::vector<std::string> primary_key;  // May be empty.
  std::string key_separator;             // For a key of several parts.
  std::vector<std::string> comments;     // Any bytes; a line for each.
};

// Whether an entry can name this family or qualifier, and mean the same in every SQL mode.
bool CanSpell(std::string_view name);

// Ends in a semicolon and a line end. Text columns are in utf8mb4 unless their type says otherwise.
std::string CreateStatement(const MappedTable& table);

}  // namespace coldbase::explore
