// The policy file. docs/rotating.md describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/plan/calendar.h"
#include "tiering/plan/time_unit.h"

namespace coldbase::tiering {

// How to build a cold table. A key part is written as "column", "column DESC" or "column(10)".
struct ColdDesign {
  std::vector<std::string> key;
  // If unset, the cold table gets the hot table's indexes.
  std::optional<std::vector<std::vector<std::string>>> indexes;
  std::string options;

  bool empty() const { return key.empty() && !indexes && options.empty(); }
};

// The `where` of a policy under which age alone decides which rows move.
inline constexpr std::string_view kAnyRow = "TRUE";

struct TablePolicy {
  sql::TableName name;
  bool names_periods = false;  // The name is a NamePattern, for one table per period.
  std::optional<Span> keep_hot;
  std::optional<Span> ahead;
  std::optional<Span> keep_cold;
  std::optional<Span> period;
  std::string where;
  std::string time_column;
  std::optional<TimeUnit> time_unit;
  bool tiered = false;  // Tier the table if it is not tiered yet.
  ColdDesign cold;
  std::map<std::string, std::string> cold_values;  // By column, for columns that are new.
  // The cold server is a history replica. Within a policy, this is the same for every table.
  bool on_replica = false;

  // For a policy with `where`: "the rows where ...", for a message.
  std::string DescribeRows() const {
    return where == kAnyRow && keep_hot ? "the rows that are past keep_hot"
                                        : "the rows where " + where;
  }
};

struct Policy {
  std::optional<std::string> cold_defaults_file;
  std::vector<TablePolicy> tables;

  // Errors name the line. A relative path in the text is taken from the folder of `path`.
  static Result<Policy> Parse(std::string_view text, const std::string& path);
  static Result<Policy> Load(const std::string& path);

  // Returns the entry for this table. If there is none, returns an entry that has only the name.
  TablePolicy For(const sql::TableName& name) const;
};

// Quotes the text as a TOML string.
std::string QuoteToml(std::string_view text);

}  // namespace coldbase::tiering
