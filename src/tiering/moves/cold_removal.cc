#include "tiering/moves/cold_removal.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/archived_table/table_checksums.h"

namespace coldbase::tiering {
namespace {

// Returns an UPDATE that marks unmarked rows and unmarks marked rows.
std::string FlipMarks(ArchivedTable& archived, const std::string& rows) {
  return fmt::format("UPDATE {0} SET {1} = -1 - {1} WHERE {2}", archived.names().ColdAsHot(),
                     kBatch, rows);
}

std::string MarkedRows(const std::string& key_ranges) {
  return fmt::format("{} < 0 AND {}", kBatch, key_ranges);
}

// Returns the number of rows that were marked.
Result<std::int64_t> MarkRows(ArchivedTable& archived, const ColdRemoval& removal,
                              const std::string& key_ranges) {
  sql::Connection& cold = archived.cold_server();
  const auto number = [](const LedgerEntry& batch) { return std::to_string(batch.number); };
  const std::string rows =
      fmt::format("{} + 0 IN ({}) AND {} AND {}", kBatch, Join(removal.batches, ",", number),
                  key_ranges, removal.condition);
  const Status marked =
      cold.Run(archived.servers().InUserTimeZone(cold, FlipMarks(archived, rows)));
  CrashPoint("relabelled");
  CB_TRY(marked);
  return static_cast<std::int64_t>(cold.affected_rows());
}

Status CheckCount(const ColdRemoval& removal, std::int64_t read) {
  if (read == removal.entry.moved_rows) return {};
  return Fail(ErrorCode::kCorrupt, fmt::format("{} cold rows were marked and {} read; run again",
                                               removal.entry.moved_rows, read));
}

// Reads the marked `rows`, and returns the entries of their batches with those rows subtracted.
Result<std::vector<LedgerEntry>> SubtractFromBatches(ArchivedTable& archived,
                                                     const ColdRemoval& removal,
                                                     const std::string& rows) {
  CB_ASSIGN(const auto checksums, ChecksumBatches(archived, removal.batches, rows, "reading"));
  std::vector<LedgerEntry> changed;
  std::int64_t found = 0;
  for (LedgerEntry batch : removal.batches) {
    const auto leaving = checksums.find(batch.number);
    if (leaving != checksums.end()) batch.cold -= leaving->second;
    if ((removal.whole || batch.cold.rows <= 0) && batch.cold != Checksum()) {
      return Fail(ErrorCode::kCorrupt,
                  fmt::format("batch {} differs from the ledger; run `coldbase verify {}`",
                              batch.number, archived.names().hot.Shown()));
    }
    if (removal.none_older) batch.oldest = std::max(batch.oldest, removal.none_older);
    if (leaving != checksums.end() || removal.none_older) changed.push_back(std::move(batch));
  }
  for (const auto& [number, checksum] : checksums) found += checksum.rows;
  CB_TRY(CheckCount(removal, found));
  return changed;
}

// `changed` is the result of SubtractFromBatches. A removal of no rows leaves no ledger entry.
Status CommitRemoval(ArchivedTable& archived, const ColdRemoval& removal, const std::string& rows,
                     std::vector<LedgerEntry> changed) {
  if (removal.entry.moved_rows > 0) changed.push_back(removal.entry);
  sql::Transaction transaction(archived.servers().hot());
  CB_TRY(transaction.BeginRepeatableRead());
  if (removal.receive) {
    CB_ASSIGN(const std::int64_t received, removal.receive(rows));
    CB_TRY(CheckCount(removal, received));
  }
  CrashPoint("received");
  if (removal.entry.moved_rows == 0) CB_TRY(archived.ledger().Remove(removal.entry));
  Watermark watermark = archived.watermark();
  watermark.first_batch = 0;
  return archived.Commit(transaction, changed, watermark);
}

}  // namespace

Result<std::int64_t> RemoveColdRows(ArchivedTable& archived, ColdRemoval removal) {
  Servers& servers = archived.servers();
  CB_TRY(servers.Throttle());
  // A restore must flush InnoDB's log in R6. If the account may not do so, it is better to fail
  // now, while nothing has changed.
  if (removal.receive) CB_TRY(FlushLog(servers.hot()));

  // R1. End the snapshots whose watermark hides marked rows.
  CB_TRY(RunSnapshotBarrier(servers, archived.names()));

  // R2. Open the ledger entry.
  LedgerEntry open = removal.entry;
  open.state = states::kOpen;
  CB_TRY(archived.OpenEntry(open));
  removal.entry.number = open.number;
  CrashPoint("begun");

  // The key ranges only speed the queries up. A range of TIMESTAMPs is written for UTC, and the
  // marking runs in the user's time zone, so such a range cannot be used.
  std::string key_ranges = archived.KeyRangesOf(removal.batches);
  if (Contains(key_ranges, "FROM_UNIXTIME(")) key_ranges = "TRUE";
  const Status status = [&]() -> Status {
    // R3. Mark the rows.
    CB_ASSIGN(removal.entry.moved_rows, MarkRows(archived, removal, key_ranges));
    // R4. Work out the new checksums of their batches.
    const std::string marked = MarkedRows(key_ranges);
    CB_ASSIGN(auto changed, SubtractFromBatches(archived, removal, marked));
    // R5. The commit point.
    return CommitRemoval(archived, removal, marked, std::move(changed));
  }();
  if (!status) {
    // If the commit got no answer, it may have happened, so the marks stay for the next run's
    // recovery.
    if (!status.Is(ErrorCode::kUnknownOutcome))
      static_cast<void>(RollBackColdRemoval(archived, open));
    return Fail(status.error());
  }
  CrashPoint("handed");

  // R6 to R8.
  CB_TRY(FinishColdRemoval(archived, key_ranges));
  return removal.entry.moved_rows;
}

Status FinishColdRemoval(ArchivedTable& archived, const std::string& key_ranges) {
  // Recovery calls this too, so the ledger must say which removal it is: the latest.
  CB_ASSIGN(const std::int64_t number,
            archived.ledger().Total("MAX(entry)", "kind = 'expire' OR kind LIKE 'restore %'"));
  CB_ASSIGN(const auto latest, archived.ledger().Select(fmt::format("entry = {}", number)));
  const bool restored = !latest.empty() && latest.back().kind != kinds::kExpire;

  // R6. Make the commit durable and known to the cold side, and keep a copy of the rows.
  if (restored) CB_TRY(FlushLog(archived.servers().hot()));
  CB_TRY(archived.RecordPosition());
  // Expired rows always get a copy. Restored rows need one too if the hot server can lose them
  // while the store stays as it is: the server may be restored from a backup in which they are
  // still cold, or may be a clone that cannot be told from the owner. An embedded store on the same
  // server needs no copy, because it is backed up and restored with the hot table.
  CB_ASSIGN(const std::string uri, archived.cold_server().Text("SELECT @@hbase_uri"));
  if (!restored || !uri.empty() || archived.ownership().reachable_by_others()) {
    CB_TRY(CopyForRetention(archived.servers(),
                            {archived.cold_server(), archived.cold(), MarkedRows(key_ranges)},
                            archived.names().RetentionTable(number)));
  }

  // R7. Delete the marked rows, once no reader can need them.
  CB_TRY(RunSnapshotBarrier(archived.servers(), archived.names()));
  CrashPoint("fenced");
  CB_TRY(archived.cold_server().Run(fmt::format(
      "DELETE FROM {} WHERE {}", archived.names().cold.Quoted(), MarkedRows(key_ranges))));
  CrashPoint("deleted");

  // R8. Make marked rows visible again, for the next removal.
  Watermark watermark = archived.watermark();
  watermark.first_batch = Watermark::kLowest;
  sql::Transaction transaction(archived.servers().hot());
  CB_TRY(transaction.Begin());
  return archived.Commit(transaction, {}, watermark);
}

Status ClearRemovalMarks(ArchivedTable& archived) {
  return archived.cold_server().Run(FlipMarks(archived, MarkedRows("TRUE")));
}

Status RollBackColdRemoval(ArchivedTable& archived, const LedgerEntry& entry) {
  // A commit can have succeeded although it reported an error, so the watermark is read from the
  // server again.
  CB_ASSIGN(const auto watermark, Watermark::Read(archived.servers().hot(), archived.names()));
  if (!watermark || watermark->hides_marked_rows()) return {};
  CB_TRY(ClearRemovalMarks(archived));
  CrashPoint("discarding");
  return archived.ledger().Remove(entry);
}

}  // namespace coldbase::tiering
