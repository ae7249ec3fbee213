// Names and text as SQL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace coldbase::sql {

std::string QuoteName(std::string_view name);

// These quote arbitrary bytes. They use backslash escapes, which the SQL mode set by
// Connection::Open allows.
void AppendQuoted(std::string& out, std::string_view bytes);
std::string QuoteText(std::string_view bytes);

// Splits at `separator`, except inside backticks, and takes the backticks away.
Result<std::vector<std::string>> SplitNames(std::string_view text, char separator);

struct TableName {
  std::string database;
  std::string table;

  // From "db.table". A part with a dot or a backtick in it goes in backticks.
  static Result<TableName> Parse(std::string_view text);

  std::string Quoted() const;
  // Returns the name in the form that Parse reads.
  std::string Shown() const;

  bool operator==(const TableName&) const = default;
};

}  // namespace coldbase::sql
