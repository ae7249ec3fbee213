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
constexpr int kMaxPasses = 3;
constexpr int kMaxInServerFailures = 3;

struct ChunkLimit {
  std::size_t rows;
  std::size_t bytes;
};
// Each chunk costs several commits, so large chunks are faster. But a chunk that passes through
// this process is held in memory, and its statements may have to list every key.
constexpr ChunkLimit kThroughClient{8192, std::size_t{8} << 20};
constexpr ChunkLimit kInServer{32'768, std::size_t{16} << 20};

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
  std::vector<Checksum> hashes;  // In the order of `keys`.
  std::optional<Checksummer> all;
  std::size_t bytes = 0;
  std::size_t within_client_limit = 0;  // How many of the first rows kThroughClient allows.
  // An SQL condition for their range of keys, which is faster than a list of keys. It is empty if
  // the range holds other rows too.
  std::string range;
};

// Rows that the hot session has locked.
struct Chunk {
  // If set, the chunk is the candidates' whole range, which the server will copy by itself. The
  // rows have not been read again, so `rows` is empty, and this is what the copy has to match.
  const Checksummer* as_chosen = nullptr;
  std::size_t count = 0;
  std::vector<sql::Record> rows;
  std::vector<sql::Record> keys;  // With `as_chosen`, only the first and the last.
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
      CB_ASSIGN(Candidates candidates, ChooseCandidates(last));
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
    candidates.all.emplace(columns_, archived_.watermark().time_column);
    const std::string query =
        fmt::format("SELECT {} FROM {} WHERE {} AND {} {} LIMIT {}", sql::SelectList(columns_),
                    by_key_, filter_.MovableRows(), last ? order_->After(*last) : "TRUE",
                    order_->OrderBy(), chunk_rows_);
    CB_TRY(servers_.reader().ForEach(query, [&](sql::Row row) {
      if (candidates.bytes >= kInServer.bytes) return Status();
      if (candidates.bytes < kThroughClient.bytes && candidates.keys.size() < kThroughClient.rows)
        ++candidates.within_client_limit;
      candidates.bytes += BytesOf(row);
      candidates.keys.push_back(order_->PositionOf(row, columns_));
      candidates.hashes.push_back(hasher_.Hash(row));
      candidates.all->Add(row, candidates.hashes.back());
      return Status();
    }));
    if (candidates.keys.empty() || std::exchange(gave_up_, false)) return candidates;
    const std::string range = RangeOf(candidates.keys);
    CB_ASSIGN(const auto more,
              servers_.hot().Query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1 OFFSET {}",
                                               by_key_, range, candidates.keys.size())));
    if (more.empty()) candidates.range = range;
    return candidates;
  }

  std::string RangeOf(const std::vector<sql::Record>& keys) const {
    return order_->Reversed().Through(keys.front()) + " AND " + order_->Through(keys.back());
  }

  // Locks the candidates without reading them, if the server can copy them by their range. That
  // copy may have to be given up, so the smallest chunk, which is the last resort, never uses it.
  Result<Chunk> LockChunk(Candidates& candidates) {
    if (candidates.range.empty() || servers_.two_servers() || !filter_.referenced.empty() ||
        chunk_rows_ == 1 || in_server_failures_ == kMaxInServerFailures) {
      return LockAndRead(candidates);
    }
    CB_ASSIGN(
        const std::size_t locked,
        servers_.hot().Number(fmt::format("SELECT COUNT(*) FROM {} WHERE {} FOR UPDATE SKIP LOCKED",
                                          by_key_, candidates.range)));
    if (locked != candidates.keys.size()) return LockAndRead(candidates);
    Chunk chunk;
    chunk.as_chosen = &*candidates.all;
    chunk.count = locked;
    chunk.keys = {candidates.keys.front(), candidates.keys.back()};
    chunk.bytes = candidates.bytes;
    chunk.range = candidates.range;
    return chunk;
  }

  // Locks and reads the candidates. A row that someone else has locked, or that has changed since
  // it was chosen, is left for the next pass. Candidates beyond kThroughClient are dropped, so the
  // next chunk chooses them again.
  Result<Chunk> LockAndRead(Candidates& candidates) {
    while (candidates.keys.size() > candidates.within_client_limit) candidates.keys.pop_back();
    if (!candidates.range.empty()) candidates.range = RangeOf(candidates.keys);
    std::set<std::array<std::uint64_t, 2>> digests;
    for (std::size_t i = 0; i < candidates.keys.size(); ++i)
      digests.insert(candidates.hashes[i].digest);

    Chunk chunk;
    const auto take = [&](sql::Row row) {
      if (order_ && !digests.contains(hasher_.Hash(row).digest)) return Status();
      ++chunk.count;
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
      if (chunk.count == candidates.keys.size()) chunk.range = candidates.range;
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
    entry.hot_bytes =
        table_size_.rows == 0 ? chunk.bytes : table_size_.bytes * chunk.count / table_size_.rows;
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
    sql::Inserter inserter(archived_.cold_server(), archived_.cold(), columns_,
                           {{std::string(kBatch), std::to_string(entry.number)}});
    Checksummer as_read(columns_, archived_.watermark().time_column);
    const bool in_server = chunk.as_chosen != nullptr;
    CB_TRY(in_server ? CopyInServer(chunk, inserter) : CopyThroughClient(chunk, inserter, as_read));
    CrashPoint("copied");
    const Checksummer& expected = in_server ? *chunk.as_chosen : as_read;
    const Status compared = CompareBatch(archived_, entry, expected, "a chunk");
    // The application may have changed the range since the rows were chosen. The next attempt
    // reads the rows under their locks, and so can tell that from a faulty copy.
    if (in_server && compared.Is(ErrorCode::kCorrupt))
      return GiveUp("the rows keep changing while they are copied; run again later");
    CB_TRY(compared);
    CrashPoint("compared");
    entry.Record(expected);
    return {};
  }

  // Under READ COMMITTED, INSERT ... SELECT takes no row locks, so it can read the rows that the
  // hot session has locked. But it would queue behind DDL that is waiting for the hot session, and
  // the application would queue too. So it fails at once if the table is not free.
  Status CopyInServer(const Chunk& chunk, const sql::Inserter& inserter) {
    Status copied =
        archived_.cold_server().Run("SET STATEMENT lock_wait_timeout = 0 FOR " +
                                    inserter.InsertSelect(by_key_ + " WHERE " + chunk.range));
    // The duplicate may be a row that has entered the range without being chosen. If it is not, the
    // copy through the client reports it.
    return copied.Is(ErrorCode::kDuplicateKey) ? GiveUp(copied.error().message) : copied;
  }

  Status CopyThroughClient(const Chunk& chunk, sql::Inserter& inserter, Checksummer& checksummer) {
    sql::Transaction transaction(archived_.cold_server());
    CB_TRY(transaction.Begin());
    for (const sql::Record& record : chunk.rows) {
      const std::vector<sql::Value> row = record.values();
      checksummer.Add(row);
      CB_TRY(inserter.Add(row));
    }
    CB_TRY(inserter.Flush());
    return transaction.Commit();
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
    if (!deleted || rows == chunk.count) return deleted;
    const std::string mismatch =
        fmt::format("{} rows matched {} keys, so none was deleted", rows, chunk.count);
    return chunk.range.empty() ? Fail(ErrorCode::kInternal, mismatch) : GiveUp(mismatch);
  }

  // Returns the number of rows moved. kLockTimeout means that the chunk was given up and undone.
  Result<std::size_t> MoveChunk(Candidates& candidates) {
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
    if (chunk.count == 0) return 0;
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
    if (chunk.as_chosen != nullptr) in_server_failures_ = moved ? 0 : in_server_failures_ + 1;
    // After these two errors it is certain that nothing was committed, so the batch is deleted now.
    // After any other error the commit may have happened, which the next run's recovery finds out.
    if (moved.Is(ErrorCode::kLockTimeout) || moved.Is(ErrorCode::kDuplicateKey)) {
      release_locks();
      if (entry.number != 0) CB_TRY(archived_.DiscardBatch(entry));
    }
    CB_TRY(moved);
    const ChunkLimit limit = chunk.as_chosen != nullptr ? kInServer : kThroughClient;
    if (!grow_if_done_by.Expired() && chunk.bytes < limit.bytes / 2) chunk_rows_ *= 2;
    chunk_rows_ = std::min(chunk_rows_, limit.rows);

    // A7. Advance the ownership record.
    idle_limit.Lift();
    CB_TRY(archived_.RecordPosition());
    return chunk.count;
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
  // How many copies in the server have been given up in a row. If the application keeps changing
  // the rows, the rest of the run goes through this process, where a changed row wastes no batch.
  int in_server_failures_ = 0;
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
