#include "tiering/replica/cascades.h"

#include <fmt/core.h>

#include <algorithm>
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

}  // namespace

Result<std::string> CheckCascades(sql::Connection& primary, sql::Connection& replica) {
  CB_ASSIGN(const auto children,
            primary.Query("SELECT constraint_schema, table_name FROM "
                          "information_schema.referential_constraints WHERE update_rule IN "
                          "('CASCADE', 'SET NULL') OR delete_rule = 'SET NULL'"));
  CB_ASSIGN(const auto followed, FollowedTables(primary, replica));
  std::vector<std::string> accepted;
  std::vector<std::string> refused;
  for (const FollowedTable& table : followed) {
    const auto is_table = [&](const sql::Record& child) {
      return child.Text(0) == table.name.database && child.Text(1) == table.name.table;
    };
    if (std::ranges::none_of(children, is_table)) continue;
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
