#include "cells/map/statement.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/utf8.h"
#include "hbase/names.h"

namespace coldbase::cells {
namespace {

// Unlike `\'`, a doubled quote stays inside its string under NO_BACKSLASH_ESCAPES too.
std::string QuoteOption(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) quoted.append(letter == '\'' || letter == '\\' ? 2 : 1, letter);
  return quoted + '\'';
}

}  // namespace

bool IsMappableName(std::string_view name) {
  return !name.empty() && IsPlainText(name) && Trim(name) == name && !name.ends_with(".*") &&
         name.find_first_of(",:#\\") == std::string_view::npos;
}

std::string CreateStatement(const MappedTable& table) {
  std::string text;
  for (const std::string& comment : table.comments) text += "-- " + hbase::ShowText(comment) + '\n';

  std::vector<std::string> lines;
  lines.reserve(table.columns.size() + 1);
  for (const MappedColumn& column : table.columns) {
    lines.push_back(sql::QuoteName(column.name) + ' ' + column.type);
  }
  if (!table.primary_key.empty()) {
    lines.push_back(fmt::format("PRIMARY KEY ({})", Join(table.primary_key, ", ", sql::QuoteName)));
  }
  text += fmt::format(
      "CREATE TABLE {} (\n  {}\n) ENGINE=HBASE CHARSET=utf8mb4 LAYOUT=CELLS EXTERNAL=YES "
      "HBASE_TABLE={}\n  MAPPING={}",
      table.name.database.empty() ? sql::QuoteName(table.name.table) : table.name.Quoted(),
      Join(lines, ",\n  "), QuoteOption(table.source.ToString()),
      QuoteOption(Join(table.columns, ",", &MappedColumn::entry)));
  if (!table.key_separator.empty()) text += " KEY_SEPARATOR=" + QuoteOption(table.key_separator);
  return text + ";\n";
}

}  // namespace coldbase::cells
