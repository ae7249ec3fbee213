#include "tiering/moves/stage.h"

#include <fmt/core.h>

#include <string>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/archived_table/views.h"

namespace coldbase::tiering {
namespace {

// Returns the hot table's definition without its name and partitions. Returns an empty string if
// SHOW CREATE TABLE may not have given the exact text.
Result<std::string> UnpartitionedDefinition(ArchivedTable& archived) {
  if (!archived.hot().on_mariadb) return "";
  CB_ASSIGN(const auto shown,
            archived.servers().hot().Query("SHOW CREATE TABLE " + archived.names().hot.Quoted()));
  const std::string text = shown.at(0).Text(1);
  const std::string head = "CREATE TABLE " + sql::QuoteName(archived.names().hot.table);
  const std::size_t end = text.rfind("\n PARTITION BY ");
  if (!text.starts_with(head) || end == std::string::npos) return "";
  const std::string body = text.substr(head.size(), end - head.size());
  return Contains(body, "?") || Contains(body, "/*") ? "" : body;
}

}  // namespace

Status MakeStage(ArchivedTable& archived, const LedgerEntry& entry) {
  sql::Connection& hot = archived.servers().hot();
  const ArchiveNames& names = archived.names();
  const std::string create = "CREATE TABLE " + names.stage.Quoted();
  CB_ASSIGN(const std::string definition, UnpartitionedDefinition(archived));
  // CREATE TABLE ... LIKE always works, but is only the fallback, because it creates a file for
  // each partition that must then be removed again.
  const bool made = !definition.empty() && hot.Run(create + definition);
  if (!made)
    CB_TRY(RunDdl(archived.servers(), hot, names.hot, create + " LIKE " + names.hot.Quoted()));
  CrashPoint("stage-made");
  if (!made)
    CB_TRY(hot.Run(fmt::format("ALTER TABLE {} REMOVE PARTITIONING", names.stage.Quoted())));
  CB_TRY(ShowStage(archived, entry.number));
  CrashPoint("stage-shown");
  // A dump that listed the tables before now would miss the staging table, and so the rows that are
  // about to move into it. The barrier waits for such a dump, or makes it fail.
  return RunSnapshotBarrier(archived.servers(), names);
}

Result<bool> StageHasRows(ArchivedTable& archived) {
  const Result<bool> rows =
      archived.servers().hot().HasRows("SELECT 1 FROM " + archived.names().stage.Quoted());
  return rows.Is(ErrorCode::kNoSuchTable) ? false : rows;
}

Result<bool> IsStaged(ArchivedTable& archived, const LedgerEntry& entry) {
  if (entry.kind != kinds::kPartition) return false;
  return StageHasRows(archived);
}

bool ExpectsStagedRows(const LedgerEntry& entry) {
  return entry.kind == kinds::kPartition && entry.state == states::kOpen && !entry.columns.empty();
}

Failure StageLost(const ArchivedTable& archived, const LedgerEntry& entry) {
  return Fail(
      ErrorCode::kMissing,
      fmt::format(
          "{} held partition {}, and is missing or empty; put it back, or keep the rows that "
          "had reached {} with `coldbase verify {} --accept --execute`",
          archived.names().stage.Shown(), entry.partition, archived.names().cold.Shown(),
          archived.names().hot.Shown()));
}

Status DropStage(ArchivedTable& archived) {
  const sql::TableName& stage = archived.names().stage;
  // A snapshot from before the batch was published would still look for the rows in the staging
  // table.
  CB_TRY(RunSnapshotBarrier(archived.servers(), archived.names()));
  CrashPoint("fenced");
  CB_TRY(ShowStage(archived, std::nullopt));
  CrashPoint("stage-hidden");
  CB_TRY(RunDdl(archived.servers(), archived.servers().hot(), stage,
                "DROP TABLE IF EXISTS " + stage.Quoted()));
  CrashPoint("stage-dropped");
  return {};
}

}  // namespace coldbase::tiering
