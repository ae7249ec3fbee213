#include "tiering/moves/retire.h"

#include <fmt/core.h>

#include "base/crash_point.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/renames.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/moves/archive.h"
#include "tiering/moves/copy.h"
#include "tiering/moves/duplicate_keys.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/stage.h"

namespace coldbase::tiering {
namespace {

// Returns the range of the first key column in `source`, or an empty range if the cold table does
// not find its batches by key.
Result<KeyRange> ReadKeyRange(ArchivedTable& archived, const sql::Table& table,
                              const std::string& source) {
  if (table.key() == nullptr || HasBatchIndex(archived.cold())) return KeyRange();
  const sql::Order order(table, {{table.key()->parts.front().column}});
  const auto first = [&](const sql::Order& by) {
    return archived.servers().hot().Text(fmt::format(
        "SELECT {} FROM {} {} LIMIT 1", sql::SelectList(by.columns()), source, by.OrderBy()));
  };
  CB_ASSIGN(std::string low, first(order));
  CB_ASSIGN(std::string high, first(order.Reversed()));
  return ArchivedTable::MakeKeyRange(order.columns().front(), std::move(low), std::move(high));
}

// Refuses if a row of the partition has a key that is already cold. A partitioned table's key
// includes its time column, so only rows that are no newer than the newest cold row need to be
// looked up.
Status CheckNoKeyIsCold(ArchivedTable& archived, const Scheme& scheme,
                        const std::string& partition) {
  const sql::Index* key = archived.hot().key();
  CB_ASSIGN(const TimeKey newest, archived.ledger().Total("MAX(newest)", "cold_rows > 0"));
  if (key == nullptr || newest == 0 || HasBatchIndex(archived.cold())) return {};
  // If keys increase with time, as is usual, no cold row is within the partition's range of keys,
  // and one query settles the question.
  LedgerEntry range;
  CB_ASSIGN(range.key_range,
            ReadKeyRange(archived, archived.hot(), PartitionSource(archived, partition)));
  CB_ASSIGN(const bool overlaps, archived.cold_server().HasRows(fmt::format(
                                     "SELECT 1 FROM {} WHERE {}", archived.names().cold.Quoted(),
                                     archived.KeyRangesOf({&range, 1}))));
  if (!overlaps) return {};
  const sql::Order order(archived.hot(), key->parts);
  const sql::Column& time = *archived.hot().Find(scheme.scale().column());
  // A TimeKey drops fractions of a second, so the newest cold row may be up to a second later.
  const char* slack = time.kind == sql::Kind::kInteger ? "" : " + INTERVAL 1 SECOND";
  const std::string source =
      fmt::format("{} WHERE {} <= {}{}", PartitionSource(archived, partition),
                  sql::QuoteName(time.name), TimeKeyLiteral(time, newest), slack);
  const sql::TableName& cold = archived.names().cold;
  CB_ASSIGN(const auto shared, FindDuplicateKey(order, archived.servers().hot(), source,
                                                archived.cold_server(), cold));
  if (!shared) return {};
  return Fail(ErrorCode::kDuplicateKey,
              fmt::format("{} has a row with {} already; change or delete one of the two",
                          cold.Shown(), order.Shown(*shared)));
}

// Returns the key of the last row that an earlier run copied, or nullopt if there is none or it
// cannot be told.
Result<std::optional<sql::Record>> LastCopiedKey(ArchivedTable& archived, const sql::Table& stage,
                                                 const LedgerEntry& entry) {
  if (entry.key_range.column.empty() || stage.key() == nullptr) return std::nullopt;
  const sql::Order order = sql::Order(stage, stage.key()->parts).Reversed();
  CB_ASSIGN(const auto last,
            archived.cold_server().Query(fmt::format(
                "SELECT {} FROM {} WHERE {} {} LIMIT 1", sql::SelectList(order.columns()),
                archived.names().cold.Quoted(), archived.RowsOf(entry), order.OrderBy())));
  return last.empty() ? std::nullopt : std::optional(last.front());
}

Result<Checksummer> CopyAndCompare(ArchivedTable& archived, const sql::Table& stage,
                                   const LedgerEntry& entry,
                                   std::optional<sql::Record> resume_after) {
  Checksummer checksummer(StoredColumns(stage, archived.cold()), archived.watermark().time_column);
  CB_TRY(CopyRows(archived.servers(),
                  {.source = stage,
                   .target = archived.cold(),
                   .target_server = archived.cold_server(),
                   .constants = {{std::string(kBatch), std::to_string(entry.number)}},
                   .label = entry.partition,
                   .expected_rows = static_cast<std::uint64_t>(entry.moved_rows),
                   .resume_after = std::move(resume_after)},
                  checksummer));
  CrashPoint("copied");
  CB_TRY(CompareBatch(archived, entry, checksummer, entry.partition));
  return checksummer;
}

// Notes in the ledger that the partition's rows are in the staging table. The note is the entry's
// list of columns, which is empty until now. ExpectsStagedRows tests for it.
Status RecordStaged(ArchivedTable& archived, const sql::Table& stage, LedgerEntry& entry) {
  CB_ASSIGN(entry.key_range, ReadKeyRange(archived, stage, stage.name.Quoted()));
  entry.columns = sql::NameList(stage.columns);
  return archived.ledger().Save(entry);
}

// Goes on with a copy that an earlier run began. If that is not possible, or if the finished batch
// differs from the staging table, the batch is deleted and copied from the start.
Result<Checksummer> ResumeCopy(ArchivedTable& archived, const sql::Table& stage,
                               const LedgerEntry& entry) {
  CB_ASSIGN(auto last, LastCopiedKey(archived, stage, entry));
  if (last) {
    Result<Checksummer> resumed = CopyAndCompare(archived, stage, entry, std::move(last));
    if (!resumed.Is(ErrorCode::kCorrupt)) return resumed;
  }
  CB_TRY(archived.DeleteRowsOf(entry));
  return CopyAndCompare(archived, stage, entry, std::nullopt);
}

// An earlier run published the batch and died before it dropped the staging table. Either table may
// have been changed since, so they are compared again before the drop.
Status RecompareStage(ArchivedTable& archived, const LedgerEntry& entry) {
  CB_ASSIGN(const sql::Table stage,
            sql::Describe(archived.servers().hot(), archived.names().stage));
  Checksummer checksummer(StoredColumns(stage, archived.cold()));
  CB_TRY(ChecksumRows(archived.servers().hot(), stage.name.Quoted(), checksummer));
  return CompareBatch(archived, entry, checksummer, entry.partition);
}

// Empties and drops the partition without an exchange, for a server that refuses the exchange.
Result<std::int64_t> RetireByRows(ArchivedTable& archived, const LedgerEntry& entry) {
  std::int64_t rows = 0;
  for (int attempt = 0; attempt <= archived.servers().limits().lock_retries; ++attempt) {
    CB_ASSIGN(const ArchiveResult moved,
              ArchiveRows(archived, {.partition = entry.partition, .bound = entry.bound}));
    rows += moved.rows;
    CB_ASSIGN(const bool dropped, DropEmptyPartition(archived, entry.partition));
    if (dropped) return rows;
  }
  return Fail(ErrorCode::kLockTimeout, "the application keeps writing to it; run again later");
}

Status CheckCanRetire(ArchivedTable& archived, const Scheme& scheme, const std::string& partition) {
  CB_ASSIGN(const bool taken, sql::Exists(archived.servers().hot(), archived.names().stage));
  if (taken) {
    return Fail(ErrorCode::kAlreadyExists,
                archived.names().stage.Shown() +
                    " exists, and the ledger knows nothing of it; see "
                    "whether its rows are needed, and rename or drop it");
  }
  CB_TRY(CheckNoOnlineSchemaChange(archived.servers().hot(), archived.names().hot));
  return CheckNoKeyIsCold(archived, scheme, partition);
}

}  // namespace

Result<std::int64_t> RetirePartition(ArchivedTable& archived, const Scheme& scheme,
                                     const Period& period) {
  CB_TRY(archived.servers().Throttle());
  CB_ASSIGN(const bool was_empty, DropEmptyPartition(archived, period.name));
  if (was_empty) return 0;

  // P1. Refuse now, while the application can still change the rows.
  CB_TRY(CheckCanRetire(archived, scheme, period.name));

  // P2. Open the ledger entry.
  LedgerEntry entry{.kind = std::string(kinds::kPartition),
                    .partition = period.name,
                    .bound = scheme.Bound(period),
                    .moved_rows = static_cast<std::int64_t>(period.size.rows),
                    .hot_bytes = static_cast<std::int64_t>(period.size.bytes)};
  CB_TRY(archived.OpenEntry(entry));
  CrashPoint("begun");

  // P3 and P4. Create the staging table, and exchange the partition with it.
  const Status made = MakeStage(archived, entry);
  const Result<bool> detached = made ? DetachPartition(archived, period.name) : Fail(made.error());
  CrashPoint("frozen");

  // An error can come after the exchange has happened, so only the staging table shows whether it
  // did. If that table has no rows, P2 and P3 are undone. If it has, they stay for recovery.
  CB_ASSIGN(const bool staged, IsStaged(archived, entry));
  if (!staged) {
    const Status dropped = DropStage(archived);
    if (!dropped) return Fail(detached ? dropped.error() : detached.error());
    CB_TRY(archived.ledger().Remove(entry));
  }
  if (!detached) return Fail(detached.error());
  if (staged) return FinishPartition(archived, entry);
  // Either the partition had become empty, or the server refused the exchange.
  return *detached ? 0 : RetireByRows(archived, entry);
}

Result<std::int64_t> FinishPartition(ArchivedTable& archived, LedgerEntry entry) {
  CB_ASSIGN(const bool staged, IsStaged(archived, entry));
  if (staged && entry.state == states::kStored) {
    CB_TRY(RecompareStage(archived, entry));
  } else if (staged) {
    CB_ASSIGN(const sql::Table stage,
              sql::Describe(archived.servers().hot(), archived.names().stage));

    // P5. Note in the ledger that the rows are staged, unless an earlier run has.
    const bool resuming = !entry.columns.empty();
    if (!resuming) {
      CB_TRY(RepinAutoIncrement(archived));
      CB_TRY(RecordStaged(archived, stage, entry));
    }

    // P6. Copy the rows to the cold table, and compare.
    CB_TRY(archived.AlignColdColumns(stage));
    CB_ASSIGN(const Checksummer copied, resuming
                                            ? ResumeCopy(archived, stage, entry)
                                            : CopyAndCompare(archived, stage, entry, std::nullopt));
    CrashPoint("compared");

    // P7. The commit point: readers switch from the staging table to the batch.
    entry.Record(copied);
    entry.state = states::kStored;
    CB_TRY(archived.PublishBatch(entry));
    CrashPoint("admitted");
  }

  // P8. Drop the staging table.
  CB_TRY(archived.RecordPosition());
  CB_TRY(DropStage(archived));
  entry.state = states::kDone;
  CB_TRY(archived.ledger().Save(entry));
  return entry.moved_rows;
}

}  // namespace coldbase::tiering
