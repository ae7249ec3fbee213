#include "mariadb/history_replica/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "mariadb/history_replica/acceptance.h"
#include "mariadb/table/table_host.h"
#include "mariadb/variables.h"

namespace coldbase::mariadb {
namespace {

bool IsListed(std::string_view database, std::string_view table,
              std::span<const std::string> patterns) {
  const std::string name = fmt::format("{}.{}", database, table);
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return my_charset_utf8mb4_bin.wildcmp(name.data(), name.data() + name.size(), pattern.data(),
                                          pattern.data() + pattern.size(), '\\', '_', '%') == 0;
  });
}

}  // namespace

bool IsHistoryApplier(const THD* thd) { return thd->slave_thread && IsHistoryReplica(); }

bool KeepsDeletedRow(const THD* thd, const TABLE_SHARE& table) {
  if (!IsHistoryApplier(thd)) return false;
  // `coldbase archive` marks its deletes with skip_replication, and those rows stay even in a table
  // that follows the application's deletes. An ordinary replica applies marked events, unless it is
  // set to filter them.
  if ((thd->variables.option_bits & OPTION_SKIP_REPLICATION) != 0) return true;
  static const std::vector<std::string> kFollowed = Split(FollowedDeletes(), ',');
  return !IsListed(table.db.str, table.table_name.str, kFollowed);
}

Status CheckCommitIsLogged(const THD* thd, const TABLE_SHARE& table) {
  if (!IsHistoryApplier(thd) || !mysql_bin_log.is_open()) return {};
  if (opt_log_slave_updates && binlog_filter->db_ok(table.db.str)) return {};
  return Fail(ErrorCode::kRefused,
              "the history replica stops, because a crash would undo commits that its binary log "
              "leaves out. Give it log_slave_updates=ON, and no binlog_do_db or binlog_ignore_db");
}

bool SameRow(const TABLE& table, const table::RowMapping& mapping, const uchar* logged,
             const uchar* kept) {
  return std::ranges::all_of(std::span(table.field, table.s->fields), [&](Field* field) {
    if (!bitmap_is_set(table.read_set, field->field_index) || field->vcol_info != nullptr)
      return true;
    const table::FieldCodec& codec = mapping.fields[field->field_index];
    const format::Value theirs = codec.Read(logged);
    const format::Value ours = codec.Read(kept);
    // Two servers may compress one value differently.
    return theirs == ours || (field->compression_method() != nullptr && !theirs.null &&
                              !ours.null && TextOf(*field, logged) == TextOf(*field, kept));
  });
}

bool IsOverwritten(std::string_view database, std::string_view table) {
  static const std::vector<std::string> kOverwritten = Split(OverwrittenTables(), ',');
  return IsListed(database, table, kOverwritten);
}

Status CheckMayOverwrite(const THD* thd, const TABLE_SHARE& table) {
  if (IsAccepted(thd) || IsOverwritten(table.db.str, table.table_name.str)) return {};
  return StopForOperator(
      thd, "the primary has changed a row that differs from the one kept under its key");
}

Status CheckCopiedWhole(const THD* thd) {
  const bool cut = thd->lex->sql_command == SQLCOM_ALTER_TABLE && thd->cuted_fields > 0;
  if (!cut || !IsHistoryApplier(thd) || IsAccepted(thd)) return {};
  return StopForOperator(thd, "it would cut a kept value short");
}

Failure ReusedKeyError(TABLE& table, uint key) {
  constexpr std::size_t kShownBytes = 100;
  StringBuffer<kShownBytes> value(system_charset_info);
  if (key < table.s->keys) key_unpack(&value, &table, &table.key_info[key]);
  return Fail(
      ErrorCode::kRefused,
      fmt::format("the history replica stops, because the primary has used the key '{:.{}}' "
                  "again, which a kept row has. Move that row to another table here, and "
                  "START SLAVE",
                  value.c_ptr_safe(), kShownBytes));
}

}  // namespace coldbase::mariadb
