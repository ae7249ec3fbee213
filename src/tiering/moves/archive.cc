#include "tiering/moves/archive.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/moves/copy.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kFirstChunkRows = 256;
constexpr std::size_t kMaxChunkRows = 8192;
constexpr std::size_t kMaxChunkBytes = std::size_t{8} << 20;
constexpr int kMaxPasses = 3;

std::size_t BytesOf(sql::Row row) {
  std::size_t bytes = 0;
  for (const sql::Value& value : row)
    bytes += sizeof(std::optional<std::string>) + value.value_or("").size();
  return bytes;
}

Failure GiveUp(std::string why) { return Fail(ErrorCode::kLockTimeout, std::move(why)); }

// Rows that met the condition when they were read, without a lock.
struct Candidates {
  std::vector<sql::Record> keys;
  std::set<std::array<std::uint64_t, 2>> digests;
  // An SQL condition for their range of keys, which is faster than a list of keys. It is empty if
  // the range holds other rows too.
  std::string range;
};

// Rows that the hot session has locked.
struct Chunk {
  std::vector<sql::Record> rows;
  std::vector<sql::Record> keys;
  std::size_t bytes = 0;
  std::string range;  // The candidates' range if all of them were locked, and otherwise empty.
};

class Archiver {
 public:
  Archiver(ArchivedTable& archived, const RowChoice& choice, RowFilter filter)
      : archived_(archived),
        servers_(archived.servers()),
        choice_(choice),
        filter_(std::move(filter)),
        columns_(StoredColumns(archived.hot(), archived.cold())),
        hasher_(columns_),
        table_(archived.names().hot.Quoted()),
        source_(choice.partition.empty() ? table_ : PartitionSource(archived, choice.partition)) {
    if (const sql::Index* key = archived.hot().key()) {
      order_.emplace(archived.hot(), key->parts);
      by_key_ = fmt::format("{} FORCE INDEX ({})", source_, sql::QuoteName(key->name));
    }
  }

  Result<ArchiveResult> Run() {
    CB_ASSIGN(table_size_, sql::SizeOf(servers_.hot(), archived_.names().hot));
    CB_ASSIGN(ledger_session_, servers_.Connect());
    CB_TRY(ledger_session_->Run("USE " + sql::QuoteName(archived_.names().hot.database)));
    for (int pass = 1; pass <= kMaxPasses; ++pass) {
      const std::int64_t before = result_.rows;
      result_.busy_rows = 0;
      CB_TRY(RunPass());
      // A pass resumes after a key. If the key has a TIMESTAMP, which the reader sees in local
      // time, it can skip rows in the hour that a clock change repeats. Such a table gets further
      // passes until one moves nothing.
      const bool inexact = order_ && std::ranges::count(order_->columns(), sql::Kind::kTimestamp,
                                                        &sql::Column::kind) > 0;
      if (result_.busy_rows == 0 && (!inexact || result_.rows == before)) break;
    }
    return result_;
  }

 private:
  // Goes through the table once, in key order. The chunk size shrinks after a timeout, and
  // MoveChunk grows it while chunks are fast.
  Status RunPass() {
    std::optional<sql::Record> last;
    for (int failures = 0;;) {
      CB_TRY(servers_.Throttle());
      CB_ASSIGN(const Candidates candidates, ChooseCandidates(last));
      if (order_ && candidates.keys.empty()) return {};
      const Result<std::size_t> moved = MoveChunk(candidates);
      if (moved.Is(ErrorCode::kLockTimeout) &&
          (chunk_rows_ > 1 || failures++ < servers_.limits().lock_retries)) {
        chunk_rows_ = std::max<std::size_t>(chunk_rows_ / 4, 1);
        gave_up_ = true;
        continue;
      }
      if (!moved) return Fail(moved.error());
      failures = 0;
      result_.rows += *moved;
      servers_.observer().Progress("archiving", result_.rows, choice_.expected_rows);
      if (order_) result_.busy_rows += candidates.keys.size() - *moved;
      if (order_ ? last == candidates.keys.back() : *moved == 0) return {};
      if (order_) last = candidates.keys.back();
    }
  }

  // A1. Reads the next rows after the key `last`, without locks.
  Result<Candidates> ChooseCandidates(const std::optional<sql::Record>& last) {
    Candidates candidates;
    if (!order_) return candidates;
    std::size_t bytes = 0;
    const std::string query =
        fmt::format("SELECT {} FROM {} WHERE {} AND {} {} LIMIT {}", sql::SelectList(columns_),
                    by_key_, filter_.MovableRows(), last ? order_->After(*last) : "TRUE",
                    order_->OrderBy(), chunk_rows_);
    CB_TRY(servers_.reader().ForEach(query, [&](sql::Row row) {
      if (bytes >= kMaxChunkBytes) return Status();
      bytes += BytesOf(row);
      candidates.keys.push_back(order_->PositionOf(row, columns_));
      candidates.digests.insert(hasher_.Hash(row).digest);
      return Status();
    }));
    if (candidates.keys.empty() || std::exchange(gave_up_, false)) return candidates;
    const std::string range = order_->Reversed().Through(candidates.keys.front()) + " AND " +
                              order_->Through(candidates.keys.back());
    CB_ASSIGN(const auto more,
              servers_.hot().Query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1 OFFSET {}",
                                               by_key_, range, candidates.keys.size())));
    if (more.empty()) candidates.range = range;
    return candidates;
  }

  // Locks the candidates. A row that someone else has locked, or that has changed since it was
  // chosen, is left for the next pass.
  Result<Chunk> LockChunk(const Candidates& candidates) {
    Chunk chunk;
    const auto take = [&](sql::Row row) {
      if (order_ && !candidates.digests.contains(hasher_.Hash(row).digest)) return Status();
      chunk.rows.emplace_back(row);
      chunk.bytes += BytesOf(row);
      if (order_) chunk.keys.push_back(order_->PositionOf(row, columns_));
      return Status();
    };
    const std::string list = sql::SelectList(columns_);
    if (order_) {
      const std::string rows =
          candidates.range.empty() ? order_->OneOf(candidates.keys) : candidates.range;
      CB_TRY(
          servers_.hot().ForEach(fmt::format("SELECT {} FROM {} WHERE {} {} FOR UPDATE SKIP LOCKED",
                                             list, by_key_, rows, order_->OrderBy()),
                                 take));
      if (chunk.rows.size() == candidates.keys.size()) chunk.range = candidates.range;
      return chunk;
    }
    // Without a key, a row cannot be named in a later DELETE. So the rows are deleted now, and
    // RETURNING gives their values. The deletion takes effect only if the transaction commits.
    const std::string statement = fmt::format("DELETE FROM {} WHERE {} LIMIT {} RETURNING {}",
                                              source_, filter_.MovableRows(), chunk_rows_, list);
    CB_TRY(WithoutCascades([&] {
      return servers_.hot().ForEach(servers_.InUserTimeZone(servers_.hot(), statement), take);
    }));
    return chunk;
  }

  // A child row may have been inserted since the candidates were chosen. Once the rows are locked
  // no more can be, so one check here is enough.
  Status CheckUnreferenced(const Chunk& chunk) {
    if (filter_.referenced.empty()) return {};
    CB_ASSIGN(const bool referenced,
              servers_.hot().HasRows(fmt::format("SELECT 1 FROM {} WHERE {} AND {}", by_key_,
                                                 order_->OneOf(chunk.keys), filter_.referenced)));
    return referenced ? GiveUp("new rows keep referring to those being moved; run again later")
                      : Status();
  }

  LedgerEntry EntryFor(const Chunk& chunk) const {
    LedgerEntry entry{.kind = std::string(kinds::kRows),
                      .subject = choice_.condition,
                      .partition = choice_.partition,
                      .bound = choice_.bound};
    entry.hot_bytes = table_size_.rows == 0
                          ? chunk.bytes
                          : table_size_.bytes * chunk.rows.size() / table_size_.rows;
    if (order_ && !HasBatchIndex(archived_.cold())) {
      entry.key_range = ArchivedTable::MakeKeyRange(
          order_->columns().front(), chunk.keys.front().Text(0), chunk.keys.back().Text(0));
      if (archived_.hot().key()->parts.front().descending)
        std::swap(entry.key_range.low, entry.key_range.high);
    }
    return entry;
  }

  // The hot session is in the middle of its transaction, so another session commits the entry.
  Status OpenEntry(LedgerEntry& entry) {
    Ledger ledger(*ledger_session_, archived_.names(), archived_.watermark().archive_id);
    CB_TRY(ledger.Add(entry, archived_.watermark().last_batch));
    CrashPoint("begun");
    return {};
  }

  // Writes the chunk as the entry's batch, reads it back, and gives the entry its checksum.
  Status CopyChunkToCold(const Chunk& chunk, LedgerEntry& entry) {
    sql::Connection& cold = archived_.cold_server();
    sql::Inserter inserter(cold, archived_.cold(), columns_,
                           {{std::string(kBatch), std::to_string(entry.number)}});
    Checksummer checksummer(columns_, archived_.watermark().time_column);
    sql::Transaction transaction(cold);
    CB_TRY(transaction.Begin());
    for (const sql::Record& record : chunk.rows) {
      const std::vector<sql::Value> row = record.values();
      checksummer.Add(row);
      CB_TRY(inserter.Add(row));
    }
    CB_TRY(inserter.Flush());
    CB_TRY(transaction.Commit());
    CrashPoint("copied");
    CB_TRY(CompareBatch(archived_, entry, checksummer, "a chunk"));
    CrashPoint("compared");
    entry.Record(checksummer);
    return {};
  }

  // With foreign_key_checks off, the DELETE cannot cascade to another table, even through a foreign
  // key that this account cannot see.
  Status WithoutCascades(const std::function<Status()>& remove) {
    CB_TRY(servers_.hot().Run("SET foreign_key_checks = 0"));
    Status removed = remove();
    const Status checking = servers_.hot().Run("SET foreign_key_checks = 1");
    return removed ? checking : removed;
  }

  // A DELETE by range can also hit a row that was inserted after the chunk was chosen, and so was
  // not copied. The chunk's own rows are locked, so the count of deleted rows reveals that case.
  Status DeleteChunk(const Chunk& chunk, Deadline end) {
    if (!order_) return {};
    const std::string statement =
        fmt::format("DELETE {} FROM {} WHERE {}", table_, by_key_,
                    chunk.range.empty() ? order_->OneOf(chunk.keys) : chunk.range);
    std::uint64_t rows = 0;
    Status deleted = WithoutCascades([&] {
      const sql::Connection::Watch watch(servers_.hot(), [&]() -> Status {
        return end.Expired() ? GiveUp("rows cannot be deleted within --lock-wait; raise that")
                             : Status();
      });
      Status status = servers_.hot().Run(statement);
      rows = servers_.hot().affected_rows();
      return status;
    });
    if (!deleted || rows == chunk.rows.size()) return deleted;
    const std::string mismatch =
        fmt::format("{} rows matched {} keys, so none was deleted", rows, chunk.rows.size());
    return chunk.range.empty() ? Fail(ErrorCode::kInternal, mismatch) : GiveUp(mismatch);
  }

  // Returns the number of rows moved. kLockTimeout means that the chunk was given up and undone.
  Result<std::size_t> MoveChunk(const Candidates& candidates) {
    // A2. Lock the rows.
    sql::Transaction transaction(servers_.hot());
    IdleLimit idle_limit(servers_);
    CB_TRY(transaction.Begin());
    CB_TRY(archived_.CheckUnaltered());
    CB_ASSIGN(const Chunk chunk, LockChunk(candidates));
    const std::chrono::milliseconds lock_wait = servers_.limits().lock_wait;
    const Deadline grow_if_done_by = Deadline::After(lock_wait / 8);
    const Deadline copy_deadline = Deadline::After(lock_wait / 2);
    const Deadline delete_deadline = Deadline::After(lock_wait * 4 / 5);
    if (chunk.rows.empty()) return 0;
    CB_TRY(CheckUnreferenced(chunk));
    const auto release_locks = [&] {
      transaction.RollBack();
      idle_limit.Lift();
    };

    LedgerEntry entry = EntryFor(chunk);
    const Status moved = [&]() -> Status {
      // A3. Open the ledger entry.
      CB_TRY(OpenEntry(entry));

      // A4. Copy and compare. If that is slow, the locks are released while the copy runs on.
      {
        const sql::Connection::Watch watch(archived_.cold_server(), [&] {
          if (copy_deadline.Expired()) release_locks();
          return Status();
        });
        CB_TRY(CopyChunkToCold(chunk, entry));
      }
      if (!transaction.open())
        return GiveUp("cold storage is too slow to take a row within --lock-wait; raise that");

      // A5. Delete the hot rows.
      CB_TRY(DeleteChunk(chunk, delete_deadline));
      CrashPoint("deleted");

      // A6. The commit point.
      entry.state = states::kDone;
      CB_TRY(archived_.PublishBatch(transaction, entry));
      CrashPoint("admitted");
      return {};
    }();
    // After these two errors it is certain that nothing was committed, so the batch is deleted now.
    // After any other error the commit may have happened, which the next run's recovery finds out.
    if (moved.Is(ErrorCode::kLockTimeout) || moved.Is(ErrorCode::kDuplicateKey)) {
      release_locks();
      if (entry.number != 0) CB_TRY(archived_.DiscardBatch(entry));
    }
    CB_TRY(moved);
    if (!grow_if_done_by.Expired() && chunk.bytes < kMaxChunkBytes / 2)
      chunk_rows_ = std::min(2 * chunk_rows_, kMaxChunkRows);

    // A7. Advance the ownership record.
    idle_limit.Lift();
    CB_TRY(archived_.RecordPosition());
    return chunk.rows.size();
  }

  ArchivedTable& archived_;
  Servers& servers_;
  const RowChoice& choice_;
  const RowFilter filter_;
  const sql::Columns columns_;
  Checksummer hasher_;
  const std::string table_;
  const std::string source_;
  // The order of the hot table's key. It is unset, and `by_key_` is empty, if there is no key.
  std::optional<sql::Order> order_;
  std::string by_key_;
  std::unique_ptr<sql::Connection> ledger_session_;
  sql::Size table_size_;
  std::size_t chunk_rows_ = kFirstChunkRows;
  // The last chunk was given up, perhaps because the application changed other rows within its
  // range. So the next chunk is named by a list of keys.
  bool gave_up_ = false;
  ArchiveResult result_;
};

}  // namespace

Status CheckArchivable(ArchivedTable& archived, const RowFilter& filter) {
  if (archived.hot().key() == nullptr &&
      !(archived.hot().on_mariadb && filter.referenced.empty())) {
    return Fail(
        ErrorCode::kUnsupported,
        "on MySQL, or under a foreign key, moving single rows needs a primary key; add one");
  }
  return CheckTriggers(archived.servers(), archived.names().hot, "DELETE");
}

Result<ArchiveResult> ArchiveRows(ArchivedTable& archived, const RowChoice& choice) {
  CB_ASSIGN(RowFilter filter, RowFilter::Of(archived, choice.condition));
  CB_TRY(CheckArchivable(archived, filter));
  return Archiver(archived, choice, std::move(filter)).Run();
}

}  // namespace coldbase::tiering
