#include "tiering/moves/retire.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/renames.h"
#include "tiering/history/survey.h"
#include "tiering/moves/archive.h"
#include "tiering/moves/clash.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/stage.h"

namespace coldbase::tiering {
namespace {

Result<Reach> ReachOf(History& history, const sql::Table& table, const std::string& source) {
  if (table.key() == nullptr || HasBatchIndex(history.cold())) return Reach();
  const sql::Order order(table, {{table.key()->parts.front().column}});
  const auto first = [&](const sql::Order& by) {
    return history.site().hot().Text(fmt::format(
        "SELECT {} FROM {} {} LIMIT 1", sql::SelectList(by.columns()), source, by.OrderBy()));
  };
  CB_ASSIGN(std::string low, first(order));
  CB_ASSIGN(std::string high, first(order.Reversed()));
  return history.ReachOf(order.columns().front(), std::move(low), std::move(high));
}

// The key includes the time column, so only a row that is no newer than the cold ones can clash.
Status CheckNoClash(History& history, const Scheme& scheme, const std::string& partition) {
  const sql::Index* key = history.hot().key();
  CB_ASSIGN(const Stamp newest, history.ledger().Total("MAX(newest)", "cold_rows > 0"));
  if (key == nullptr || newest == 0 || HasBatchIndex(history.cold())) return {};
  // With rising keys, no cold row is even in their range.
  Entry range;
  CB_ASSIGN(range.reach, ReachOf(history, history.hot(), PartitionSource(history, partition)));
  CB_ASSIGN(const bool overlaps, history.cold_server().HasRows(fmt::format(
                                     "SELECT 1 FROM {} WHERE {}", history.names().cold.Quoted(),
                                     history.Around({&range, 1}))));
  if (!overlaps) return {};
  const sql::Order order(history.hot(), key->parts);
  const sql::Column& time = *history.hot().Find(scheme.scale().column());
  // A stamp leaves out fractions of a second.
  const char* slack = time.kind == sql::Kind::kInteger ? "" : " + INTERVAL 1 SECOND";
  const std::string source =
      fmt::format("{} WHERE {} <= {}{}", PartitionSource(history, partition),
                  sql::QuoteName(time.name), StampLiteral(time, newest), slack);
  const sql::TableName& cold = history.names().cold;
  CB_ASSIGN(const auto shared,
            FindSharedKey(order, history.site().hot(), source, history.cold_server(), cold));
  if (!shared) return {};
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("{} has a row with {} already; change or delete one of the two",
                          cold.Shown(), order.Shown(*shared)));
}

// Where an earlier run's copy got to. Nullopt if that cannot be told.
Result<std::optional<sql::Record>> LastCopied(History& history, const sql::Table& stage,
                                              const Entry& entry) {
  if (entry.reach.column.empty() || stage.key() == nullptr) return std::nullopt;
  const sql::Order order = sql::Order(stage, stage.key()->parts).Reversed();
  CB_ASSIGN(const auto last,
            history.cold_server().Query(fmt::format(
                "SELECT {} FROM {} WHERE {} {} LIMIT 1", sql::SelectList(order.columns()),
                history.names().cold.Quoted(), history.RowsOf(entry), order.OrderBy())));
  return last.empty() ? std::nullopt : std::optional(last.front());
}

Status Compare(History& history, const Entry& entry, const Counter& counter) {
  return CompareRows(history.site(), history.cold_server(),
                     history.names().cold.Quoted() + " WHERE " + history.RowsOf(entry), counter,
                     entry.partition);
}

Result<Counter> CopyAndCompare(History& history, const sql::Table& stage, const Entry& entry,
                               std::optional<sql::Record> resume_after) {
  Counter counter(StoredColumns(stage, history.cold()), history.gate().time_column);
  CB_TRY(CopyRows(history.site(),
                  {.source = stage,
                   .target = history.cold(),
                   .target_server = history.cold_server(),
                   .constants = {{std::string(kBatch), std::to_string(entry.number)}},
                   .label = entry.partition,
                   .expected_rows = static_cast<std::uint64_t>(entry.moved_rows),
                   .resume_after = std::move(resume_after)},
                  counter));
  CrashPoint("copied");
  CB_TRY(Compare(history, entry, counter));
  return counter;
}

// From now on the entry has columns, which says that the staging table must have its rows.
Status NoteStaged(History& history, const sql::Table& stage, Entry& entry) {
  CB_ASSIGN(entry.reach, ReachOf(history, stage, stage.name.Quoted()));
  entry.columns = sql::NameList(stage.columns);
  return history.ledger().Save(entry);
}

Result<Counter> Store(History& history, const sql::Table& stage, Entry& entry) {
  const bool first_try = entry.columns.empty();
  if (first_try) {
    CB_TRY(RepeatPin(history));
    CB_TRY(NoteStaged(history, stage, entry));
  }
  CB_TRY(history.Align(stage));
  if (first_try) return CopyAndCompare(history, stage, entry, std::nullopt);
  CB_ASSIGN(auto last, LastCopied(history, stage, entry));
  if (last) {
    Result<Counter> resumed = CopyAndCompare(history, stage, entry, std::move(last));
    if (!resumed.Is(ErrorCode::kCorrupt)) return resumed;
  }
  CB_TRY(history.DeleteRowsOf(entry));
  return CopyAndCompare(history, stage, entry, std::nullopt);
}

// Time has passed since the rows were compared, so they are again.
Status CompareAgain(History& history, const sql::Table& stage, const Entry& entry) {
  Counter counter(StoredColumns(stage, history.cold()));
  CB_TRY(CountRows(history.site().hot(), stage.name.Quoted(), counter));
  return Compare(history, entry, counter);
}

// For a server that will not exchange the partition.
Result<std::int64_t> RetireByRows(History& history, const Entry& entry) {
  std::int64_t rows = 0;
  for (int attempt = 0; attempt <= history.site().limits().lock_retries; ++attempt) {
    CB_ASSIGN(const Archived moved,
              ArchiveRows(history, {.partition = entry.partition, .bound = entry.bound}));
    rows += moved.rows;
    CB_ASSIGN(const bool dropped, DropEmptyPartition(history, entry.partition));
    if (dropped) return rows;
  }
  return Fail(ErrorCode::kLockTimeout, "the application keeps writing to it; run again later");
}

}  // namespace

Result<std::int64_t> FinishPartition(History& history, Entry entry) {
  Site& site = history.site();
  CB_ASSIGN(const bool staged, IsStaged(history, entry));
  if (staged) {
    CB_ASSIGN(const sql::Table stage, sql::Describe(site.hot(), history.names().stage));
    if (entry.state == states::kStored) {
      CB_TRY(CompareAgain(history, stage, entry));
    } else {
      CB_ASSIGN(const Counter counter, Store(history, stage, entry));
      CrashPoint("compared");
      entry.Record(counter);
      entry.state = states::kStored;
      Gate gate = history.gate();
      gate.last_batch = entry.number;
      sql::Transaction transaction(site.hot());
      CB_TRY(transaction.Begin());
      CB_TRY(history.Commit(transaction, {&entry, 1}, gate));
      CrashPoint("admitted");
    }
  }
  CB_TRY(history.RecordPosition());
  CB_TRY(DropStage(history));
  entry.state = states::kDone;
  CB_TRY(history.ledger().Save(entry));
  return entry.moved_rows;
}

Result<std::int64_t> RetirePartition(History& history, const Scheme& scheme, const Period& period) {
  CB_TRY(history.site().Throttle());
  CB_ASSIGN(const bool was_empty, DropEmptyPartition(history, period.name));
  if (was_empty) return 0;
  CB_ASSIGN(const bool taken, sql::Exists(history.site().hot(), history.names().stage));
  if (taken) {
    return Fail(ErrorCode::kAlreadyExists,
                history.names().stage.Shown() +
                    " exists, and the ledger knows nothing of it; see "
                    "whether its rows are needed, and rename or drop it");
  }
  CB_TRY(CheckNoOnlineSchemaChange(history.site().hot(), history.names().hot));
  CB_TRY(CheckNoClash(history, scheme, period.name));

  Entry entry{.kind = std::string(kinds::kPartition),
              .partition = period.name,
              .bound = scheme.Bound(period),
              .moved_rows = static_cast<std::int64_t>(period.size.rows),
              .hot_bytes = static_cast<std::int64_t>(period.size.bytes)};
  CB_TRY(history.Begin(entry));
  CrashPoint("begun");
  const Status made = MakeStage(history, entry);
  const Result<bool> frozen = made ? FreezePartition(history, period.name) : Fail(made.error());
  CrashPoint("frozen");
  CB_ASSIGN(const bool staged, IsStaged(history, entry));
  if (!staged) {
    const Status dropped = DropStage(history);
    if (!dropped) return Fail(frozen ? dropped.error() : frozen.error());
    CB_TRY(history.ledger().Remove(entry));
  }
  if (!frozen) return Fail(frozen.error());
  if (staged) return FinishPartition(history, entry);
  return *frozen ? 0 : RetireByRows(history, entry);
}

}  // namespace coldbase::tiering
