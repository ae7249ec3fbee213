#include "tiering/replica/shed.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "tiering/history/partitioning.h"
#include "tiering/history/renames.h"
#include "tiering/history/survey.h"
#include "tiering/moves/partitions.h"
#include "tiering/replica/witness.h"

namespace coldbase::tiering {
namespace {

// Of the rows that the replica has.
Result<Tally> TallyKept(History& history, Witness& witness, const std::string& source) {
  Tally kept;
  CB_TRY(witness.ForEachKept(history.site().hot(), source, "TRUE", [&](const Witness::Rows& rows) {
    for (const Witness::Seen& row : rows) kept += row.hash;
    history.site().observer().Progress("comparing", kept.rows, 0);
    return Status();
  }));
  return kept;
}

// The staged rows are frozen. They are looked for again unless they are just those found before.
Result<std::int64_t> ShedStage(History& history, Witness& witness, Tally kept) {
  Site& site = history.site();
  const sql::TableName& stage = history.names().stage;
  Counter staged(witness.columns());
  CB_TRY(CountRows(site.hot(), stage.Quoted(), staged));
  if (staged.tally() != kept) {
    CB_ASSIGN(kept, TallyKept(history, witness, stage.Quoted()));
  }
  if (staged.tally() != kept)
    return Refuse(stage.Shown() + " is being changed; stop that, and run again");
  CrashPoint("compared");
  CB_TRY(RunDdl(site, site.hot(), stage, "DROP TABLE " + stage.Quoted()));
  return kept.rows;
}

// Deletes those that are unchanged and that nobody has locked. No lock waits for the replica.
Result<std::size_t> DeleteKept(History& history, Witness& witness, const RowFilter& filter,
                               const Witness::Rows& kept) {
  sql::Connection& hot = history.site().hot();
  const std::string table = history.names().hot.Quoted();
  const std::string by_key =
      fmt::format("{} FORCE INDEX ({}) WHERE ", table, sql::QuoteName(history.hot().key()->name));
  sql::Transaction transaction(hot);
  const IdleLimit idle_limit(history.site());
  CB_TRY(transaction.Begin());
  CB_TRY(history.CheckUnaltered());
  CB_ASSIGN(auto locked,
            witness.Read(hot, by_key + witness.OneOf(kept) + " FOR UPDATE SKIP LOCKED"));
  Witness::Rows rows = Witness::TakeAlike(locked, kept);
  if (!rows.empty() && !filter.referenced.empty()) {
    CB_ASSIGN(rows,
              witness.Read(hot, by_key + witness.OneOf(rows) + " AND NOT " + filter.referenced));
  }
  if (rows.empty()) return 0;
  // Without the checks no cascade can run.
  CB_TRY(hot.Run(fmt::format("SET STATEMENT foreign_key_checks = 0 FOR DELETE {} FROM {}{}", table,
                             by_key, witness.OneOf(rows))));
  if (hot.affected_rows() != rows.size())
    return Fail(ErrorCode::kInternal, "other rows matched the keys, so none was deleted");
  CrashPoint("deleted");
  CB_TRY(transaction.Commit());
  return rows.size();
}

}  // namespace

Status PrepareToShed(History& history) {
  Site& site = history.site();
  CB_ASSIGN(Witness witness, Witness::Of(history));
  CB_ASSIGN(const auto unfinished, history.ledger().Unfinished());
  if (!unfinished.empty())
    return Refuse(
        "a move to the cold table was cut short; finish it with a policy without `history`");
  // The mark tells the history replica that what follows is not the application's doing.
  CB_TRY(site.hot().Run("SET skip_replication = ON"));
  const sql::TableName& stage = history.names().stage;
  CB_ASSIGN(const bool staged, sql::Exists(site.hot(), stage));
  if (!staged) return {};
  return site.Move({"finish", stage.table, "finish the partition in " + stage.Shown()},
                   [&]() -> Result<std::int64_t> {
                     CB_TRY(RepeatPin(history));
                     return ShedStage(history, witness, {});
                   });
}

Result<std::int64_t> ShedPartition(History& history, const std::string& partition) {
  Site& site = history.site();
  const Names& names = history.names();
  CB_ASSIGN(const bool was_empty, DropEmptyPartition(history, partition));
  if (was_empty) return 0;
  CB_TRY(CheckNoOnlineSchemaChange(site.hot(), names.hot));
  CB_ASSIGN(Witness witness, Witness::Of(history));
  CB_ASSIGN(const Tally kept, TallyKept(history, witness, PartitionSource(history, partition)));
  CB_TRY(history.CheckUnaltered());
  CB_TRY(RunDdl(site, site.hot(), names.hot,
                fmt::format("CREATE TABLE {} LIKE {}", names.stage.Quoted(), names.hot.Quoted())));
  CrashPoint("stage-made");
  CB_TRY(site.hot().Run(fmt::format("ALTER TABLE {} REMOVE PARTITIONING", names.stage.Quoted())));
  const Result<bool> frozen = FreezePartition(history, partition);
  CrashPoint("frozen");
  CB_TRY(history.CheckUnaltered());
  Result<std::int64_t> rows = ShedStage(history, witness, kept);
  if (!frozen) return Fail(frozen.error());
  if (*frozen) return rows;
  // The server will not exchange this partition.
  CB_ASSIGN(const Archived moved, ShedRows(history, {.partition = partition}));
  CB_ASSIGN(const bool dropped, DropEmptyPartition(history, partition));
  if (dropped) return moved.rows;
  return Fail(ErrorCode::kLockTimeout, "the application keeps writing to it; run again later");
}

Result<Archived> ShedRows(History& history, const RowChoice& choice) {
  Site& site = history.site();
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(history, choice.condition));
  CB_TRY(CheckArchivable(history, filter));
  CB_ASSIGN(Witness witness, Witness::Of(history));
  const std::string source = choice.partition.empty() ? history.names().hot.Quoted()
                                                      : PartitionSource(history, choice.partition);
  Archived done;
  const auto remove = [&](const Witness::Rows& kept) -> Status {
    CB_ASSIGN(const std::size_t rows, DeleteKept(history, witness, filter, kept));
    done.rows += rows;
    done.busy_rows += kept.size() - rows;
    site.observer().Progress("archiving", done.rows, choice.expected_rows);
    return {};
  };
  CB_TRY(witness.ForEachKept(site.reader(), source, filter.Free(), remove));
  return done;
}

}  // namespace coldbase::tiering
