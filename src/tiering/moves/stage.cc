#include "tiering/moves/stage.h"

#include <fmt/core.h>

#include <string>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/history/views.h"

namespace coldbase::tiering {
namespace {

// The hot table's definition without its name and partitions. Empty if the text may not be exact.
Result<std::string> UnpartitionedDefinition(History& history) {
  if (!history.hot().on_mariadb) return "";
  CB_ASSIGN(const auto shown,
            history.site().hot().Query("SHOW CREATE TABLE " + history.names().hot.Quoted()));
  const std::string text = shown.at(0).Text(1);
  const std::string head = "CREATE TABLE " + sql::QuoteName(history.names().hot.table);
  const std::size_t end = text.rfind("\n PARTITION BY ");
  if (!text.starts_with(head) || end == std::string::npos) return "";
  const std::string body = text.substr(head.size(), end - head.size());
  return Contains(body, "?") || Contains(body, "/*") ? "" : body;
}

}  // namespace

Status MakeStage(History& history, const Entry& entry) {
  sql::Connection& hot = history.site().hot();
  const Names& names = history.names();
  const std::string create = "CREATE TABLE " + names.stage.Quoted();
  CB_ASSIGN(const std::string definition, UnpartitionedDefinition(history));
  // LIKE always works, but makes a file for each partition first.
  const bool made = !definition.empty() && hot.Run(create + definition);
  if (!made) CB_TRY(RunDdl(history.site(), hot, names.hot, create + " LIKE " + names.hot.Quoted()));
  CrashPoint("stage-made");
  if (!made)
    CB_TRY(hot.Run(fmt::format("ALTER TABLE {} REMOVE PARTITIONING", names.stage.Quoted())));
  CB_TRY(ShowStage(history, entry.number));
  CrashPoint("stage-shown");
  // A dump that has listed the tables already would miss this one.
  return Fence(history.site(), names);
}

Result<bool> StageHasRows(History& history) {
  const Result<bool> rows =
      history.site().hot().HasRows("SELECT 1 FROM " + history.names().stage.Quoted());
  return rows.Is(ErrorCode::kNoSuchTable) ? false : rows;
}

Result<bool> IsStaged(History& history, const Entry& entry) {
  if (entry.kind != kinds::kPartition) return false;
  return StageHasRows(history);
}

bool NeedsStage(const Entry& entry) {
  return entry.kind == kinds::kPartition && entry.state == states::kOpen && !entry.columns.empty();
}

Failure StageLost(const History& history, const Entry& entry) {
  return Fail(
      ErrorCode::kMissing,
      fmt::format(
          "{} held partition {}, and is missing or empty; put it back, or keep the rows that "
          "had reached {} with `coldbase verify {} --accept --execute`",
          history.names().stage.Shown(), entry.partition, history.names().cold.Shown(),
          history.names().hot.Shown()));
}

Status DropStage(History& history) {
  const sql::TableName& stage = history.names().stage;
  CB_TRY(Fence(history.site(), history.names()));
  CrashPoint("fenced");
  CB_TRY(ShowStage(history, std::nullopt));
  CrashPoint("stage-hidden");
  CB_TRY(RunDdl(history.site(), history.site().hot(), stage,
                "DROP TABLE IF EXISTS " + stage.Quoted()));
  CrashPoint("stage-dropped");
  return {};
}

}  // namespace coldbase::tiering
