#include "tiering/replica/cascades.h"

#include <fmt/core.h>

#include <string_view>
#include <vector>

#include "base/text.h"
#include "tiering/replica/requirements.h"

namespace coldbase::tiering {
namespace {

// Whether hbase_history_overwrite lists the table. Like the engine, this matches by LIKE and is
// case-sensitive.
Result<bool> IsOverwritten(sql::Connection& replica, const sql::TableName& table) {
  CB_ASSIGN(const std::string patterns, replica.Text("SELECT @@hbase_history_overwrite"));
  for (const std::string& pattern : Split(patterns, ',')) {
    CB_ASSIGN(const std::int64_t matches,
              replica.Number(fmt::format(
                  "SELECT CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin LIKE {}",
                  sql::QuoteText(table.database + '.' + table.table), sql::QuoteText(pattern))));
    if (matches != 0) return true;
  }
  return false;
}

// Returns the statement without its quoted names and strings.
std::string WithoutQuoted(std::string_view statement) {
  std::string rest;
  char quote = 0;
  for (std::size_t at = 0; at < statement.size(); ++at) {
    const char letter = statement[at];
    if (quote == 0 && (letter == '`' || letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote == 0) {
      rest += letter;
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == '\'' && letter == '\\') {
      ++at;
    }
  }
  return rest;
}

// Whether a foreign key of the table changes its rows' values. information_schema hides foreign
// keys from an account that has only SELECT, so this reads the table's definition.
Result<bool> HasUpdatingCascade(sql::Connection& primary, const sql::TableName& table) {
  const auto shown = primary.Query("SHOW CREATE TABLE " + table.Quoted());
  if (shown.Is(ErrorCode::kNoSuchTable)) return false;
  if (!shown) return Fail(shown.error());
  const std::string definition = WithoutQuoted(shown->at(0).Text(1));
  return Contains(definition, " ON UPDATE CASCADE") ||
         Contains(definition, " ON UPDATE SET NULL") || Contains(definition, " ON DELETE SET NULL");
}

}  // namespace

Result<std::string> CheckCascades(sql::Connection& primary, sql::Connection& replica) {
  CB_ASSIGN(const auto followed, FollowedTables(primary, replica));
  std::vector<std::string> accepted;
  std::vector<std::string> refused;
  for (const FollowedTable& table : followed) {
    if (table.sequence || table.engine != "InnoDB") continue;
    CB_ASSIGN(const bool cascades, HasUpdatingCascade(primary, table.name));
    if (!cascades) continue;
    CB_ASSIGN(const bool overwritten, IsOverwritten(replica, table.name));
    (overwritten ? accepted : refused).push_back(table.name.Shown());
  }
  if (!refused.empty()) {
    return Refuse(fmt::format(
        "the history replica would keep wrong values in {}, because the binary log lacks the "
        "changes made by ON UPDATE CASCADE and SET NULL. Change those foreign keys to RESTRICT, or "
        "leave the tables out with replicate_ignore_table. If the old values will do, as when the "
        "parent's key never changes, list the tables in the replica's hbase_history_overwrite",
        Join(refused, ", ")));
  }
  if (accepted.empty()) return "none changes the values of rows";
  return "warning: the replica misses the changes that cascade to " + Join(accepted, ", ") +
         ", as hbase_history_overwrite allows";
}

}  // namespace coldbase::tiering
