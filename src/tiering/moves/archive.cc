#include "tiering/moves/archive.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/partitioning.h"
#include "tiering/moves/copy.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kFirstChunkRows = 256;
constexpr std::size_t kMostChunkRows = 8192;
constexpr std::size_t kMostChunkBytes = std::size_t{8} << 20;
constexpr int kMostPasses = 3;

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
  // SQL for them, if no other row lay between. It is quicker than a list of keys.
  std::string range;
};

// Rows that the hot session has locked.
struct Chunk {
  std::vector<sql::Record> rows;
  std::vector<sql::Record> keys;
  std::size_t bytes = 0;
  std::string range;  // As the candidates', if these are all of them.
};

class Archiver {
 public:
  Archiver(History& history, const RowChoice& choice, RowFilter filter)
      : history_(history),
        site_(history.site()),
        choice_(choice),
        filter_(std::move(filter)),
        stored_(StoredColumns(history.hot(), history.cold())),
        hasher_(stored_),
        table_(history.names().hot.Quoted()),
        source_(choice.partition.empty() ? table_ : PartitionSource(history, choice.partition)) {
    if (const sql::Index* key = history.hot().key()) {
      order_.emplace(history.hot(), key->parts);
      by_key_ = fmt::format("{} FORCE INDEX ({})", source_, sql::QuoteName(key->name));
    }
  }

  Result<Archived> Run() {
    CB_ASSIGN(size_, sql::SizeOf(site_.hot(), history_.names().hot));
    CB_ASSIGN(aside_, site_.Connect());
    CB_TRY(aside_->Run("USE " + sql::QuoteName(history_.names().hot.database)));
    for (int pass = 1; pass <= kMostPasses; ++pass) {
      const std::int64_t before = done_.rows;
      done_.busy_rows = 0;
      CB_TRY(Pass());
      // A position in local time can be an hour off when the clock goes back.
      const bool inexact = order_ && std::ranges::count(order_->columns(), sql::Kind::kTimestamp,
                                                        &sql::Column::kind) > 0;
      if (done_.busy_rows == 0 && (!inexact || done_.rows == before)) break;
    }
    return done_;
  }

 private:
  Status Pass() {
    std::optional<sql::Record> last;
    for (int failures = 0;;) {
      CB_TRY(site_.Throttle());
      CB_ASSIGN(const Candidates candidates, Choose(last));
      if (order_ && candidates.keys.empty()) return {};
      const Result<std::size_t> moved = Move(candidates);
      if (moved.Is(ErrorCode::kLockTimeout) &&
          (chunk_rows_ > 1 || failures++ < site_.limits().lock_retries)) {
        chunk_rows_ = std::max<std::size_t>(chunk_rows_ / 4, 1);
        gave_up_ = true;
        continue;
      }
      if (!moved) return Fail(moved.error());
      failures = 0;
      done_.rows += *moved;
      site_.observer().Progress("archiving", done_.rows, choice_.expected_rows);
      if (order_) done_.busy_rows += candidates.keys.size() - *moved;
      if (order_ ? last == candidates.keys.back() : *moved == 0) return {};
      if (order_) last = candidates.keys.back();
    }
  }

  Result<Candidates> Choose(const std::optional<sql::Record>& last) {
    Candidates candidates;
    if (!order_) return candidates;
    std::size_t bytes = 0;
    const std::string query = fmt::format(
        "SELECT {} FROM {} WHERE {} AND {} {} LIMIT {}", sql::SelectList(stored_), by_key_,
        filter_.Free(), last ? order_->After(*last) : "TRUE", order_->OrderBy(), chunk_rows_);
    CB_TRY(site_.reader().ForEach(query, [&](sql::Row row) {
      if (bytes >= kMostChunkBytes) return Status();
      bytes += BytesOf(row);
      candidates.keys.push_back(order_->PositionOf(row, stored_));
      candidates.digests.insert(hasher_.Hash(row).digest);
      return Status();
    }));
    if (candidates.keys.empty() || std::exchange(gave_up_, false)) return candidates;
    const std::string range = order_->Reversed().Through(candidates.keys.front()) + " AND " +
                              order_->Through(candidates.keys.back());
    CB_ASSIGN(const auto more,
              site_.hot().Query(fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1 OFFSET {}", by_key_,
                                            range, candidates.keys.size())));
    if (more.empty()) candidates.range = range;
    return candidates;
  }

  // A row that is locked or has changed is left for the next pass.
  Result<Chunk> Lock(const Candidates& candidates) {
    Chunk chunk;
    const auto take = [&](sql::Row row) {
      if (order_ && !candidates.digests.contains(hasher_.Hash(row).digest)) return Status();
      chunk.rows.emplace_back(row);
      chunk.bytes += BytesOf(row);
      if (order_) chunk.keys.push_back(order_->PositionOf(row, stored_));
      return Status();
    };
    const std::string list = sql::SelectList(stored_);
    if (order_) {
      const std::string rows =
          candidates.range.empty() ? order_->OneOf(candidates.keys) : candidates.range;
      CB_TRY(site_.hot().ForEach(fmt::format("SELECT {} FROM {} WHERE {} {} FOR UPDATE SKIP LOCKED",
                                             list, by_key_, rows, order_->OrderBy()),
                                 take));
      if (chunk.rows.size() == candidates.keys.size()) chunk.range = candidates.range;
      return chunk;
    }
    // Without a key, a row can only be named by deleting it, which the commit makes true.
    const std::string statement = fmt::format("DELETE FROM {} WHERE {} LIMIT {} RETURNING {}",
                                              source_, filter_.Free(), chunk_rows_, list);
    CB_TRY(WithoutCascades(
        [&] { return site_.hot().ForEach(site_.AsUser(site_.hot(), statement), take); }));
    return chunk;
  }

  // Now that the rows are locked, nothing can come to refer to them.
  Status CheckStillFree(const Chunk& chunk) {
    if (filter_.referenced.empty()) return {};
    CB_ASSIGN(const bool referenced,
              site_.hot().HasRows(fmt::format("SELECT 1 FROM {} WHERE {} AND {}", by_key_,
                                              order_->OneOf(chunk.keys), filter_.referenced)));
    return referenced ? GiveUp("new rows keep referring to those being moved; run again later")
                      : Status();
  }

  Entry EntryFor(const Chunk& chunk) const {
    Entry entry{.kind = std::string(kinds::kRows),
                .subject = choice_.condition,
                .partition = choice_.partition,
                .bound = choice_.bound};
    entry.hot_bytes = size_.rows == 0 ? chunk.bytes : size_.bytes * chunk.rows.size() / size_.rows;
    if (order_ && !HasBatchIndex(history_.cold())) {
      entry.reach = history_.ReachOf(order_->columns().front(), chunk.keys.front().Text(0),
                                     chunk.keys.back().Text(0));
      if (history_.hot().key()->parts.front().descending)
        std::swap(entry.reach.low, entry.reach.high);
    }
    return entry;
  }

  // The hot session is in the middle of its transaction, so the entry is added by another.
  Status Store(const Chunk& chunk, Entry& entry) {
    Ledger outside(*aside_, history_.names(), history_.gate().archive_id);
    CB_TRY(outside.Add(entry, history_.gate().last_batch));
    CrashPoint("begun");
    sql::Connection& cold = history_.cold_server();
    sql::Inserter inserter(cold, history_.cold(), stored_,
                           {{std::string(kBatch), std::to_string(entry.number)}});
    Counter counter(stored_, history_.gate().time_column);
    sql::Transaction transaction(cold);
    CB_TRY(transaction.Begin());
    for (const sql::Record& record : chunk.rows) {
      const std::vector<sql::Value> row = record.values();
      counter.Add(row);
      CB_TRY(inserter.Add(row));
    }
    CB_TRY(inserter.Flush());
    CB_TRY(transaction.Commit());
    CrashPoint("copied");
    CB_TRY(CompareRows(site_, cold,
                       history_.names().cold.Quoted() + " WHERE " + history_.RowsOf(entry), counter,
                       "a chunk"));
    CrashPoint("compared");
    entry.Record(counter);
    return {};
  }

  // Without the checks no cascade can run, not even of a foreign key that this account cannot see.
  Status WithoutCascades(const std::function<Status()>& remove) {
    CB_TRY(site_.hot().Run("SET foreign_key_checks = 0"));
    Status removed = remove();
    const Status checking = site_.hot().Run("SET foreign_key_checks = 1");
    return removed ? checking : removed;
  }

  // Every row of the chunk is locked, so the count shows whether any other was deleted with them.
  Status Delete(const Chunk& chunk, Deadline end) {
    if (!order_) return {};
    const std::string statement =
        fmt::format("DELETE {} FROM {} WHERE {}", table_, by_key_,
                    chunk.range.empty() ? order_->OneOf(chunk.keys) : chunk.range);
    std::uint64_t rows = 0;
    Status deleted = WithoutCascades([&] {
      const sql::Connection::Watch watch(site_.hot(), [&]() -> Status {
        return end.Expired() ? GiveUp("rows cannot be deleted within --lock-wait; raise that")
                             : Status();
      });
      Status status = site_.hot().Run(statement);
      rows = site_.hot().affected_rows();
      return status;
    });
    if (!deleted || rows == chunk.rows.size()) return deleted;
    const std::string mismatch =
        fmt::format("{} rows matched {} keys, so none was deleted", rows, chunk.rows.size());
    return chunk.range.empty() ? Fail(ErrorCode::kInternal, mismatch) : GiveUp(mismatch);
  }

  Status Admit(sql::Transaction& transaction, Entry& entry) {
    CrashPoint("deleted");
    entry.state = states::kDone;
    Gate gate = history_.gate();
    gate.last_batch = entry.number;
    CB_TRY(history_.Commit(transaction, {&entry, 1}, gate));
    CrashPoint("admitted");
    return {};
  }

  Result<std::size_t> Move(const Candidates& candidates) {
    const std::chrono::milliseconds cap = site_.limits().lock_wait;
    sql::Transaction transaction(site_.hot());
    IdleLimit idle_limit(site_);
    CB_TRY(transaction.Begin());
    CB_TRY(history_.CheckUnaltered());
    CB_ASSIGN(const Chunk chunk, Lock(candidates));
    const Deadline quick = Deadline::After(cap / 8);
    const Deadline late = Deadline::After(cap / 2);
    const Deadline end = Deadline::After(cap * 4 / 5);
    if (chunk.rows.empty()) return 0;
    CB_TRY(CheckStillFree(chunk));

    Entry entry = EntryFor(chunk);
    Status status = [&] {
      const sql::Connection::Watch let_go(history_.cold_server(), [&] {
        if (late.Expired()) {
          transaction.RollBack();
          idle_limit.Lift();
        }
        return Status();
      });
      return Store(chunk, entry);
    }();
    if (status && !transaction.open())
      status = GiveUp("cold storage is too slow to take a row within --lock-wait; raise that");
    if (status) status = Delete(chunk, end);
    if (status) status = Admit(transaction, entry);
    if (status.Is(ErrorCode::kLockTimeout) || status.Is(ErrorCode::kDuplicateKey)) {
      // Any other failure may have committed, so it is left for the next run to look at.
      transaction.RollBack();
      idle_limit.Lift();
      if (entry.number != 0) CB_TRY(history_.Discard(entry));
    }
    CB_TRY(status);
    if (!quick.Expired() && chunk.bytes < kMostChunkBytes / 2)
      chunk_rows_ = std::min(2 * chunk_rows_, kMostChunkRows);
    idle_limit.Lift();
    CB_TRY(history_.RecordPosition());
    return chunk.rows.size();
  }

  History& history_;
  Site& site_;
  const RowChoice& choice_;
  const RowFilter filter_;
  const sql::Columns stored_;
  Counter hasher_;
  const std::string table_;
  const std::string source_;
  std::optional<sql::Order> order_;
  std::string by_key_;
  std::unique_ptr<sql::Connection> aside_;
  sql::Size size_;
  std::size_t chunk_rows_ = kFirstChunkRows;
  bool gave_up_ = false;  // On the last chunk.
  Archived done_;
};

}  // namespace

Status CheckArchivable(History& history, const RowFilter& filter) {
  if (history.hot().key() == nullptr && !(history.hot().on_mariadb && filter.referenced.empty())) {
    return Fail(
        ErrorCode::kUnsupported,
        "on MySQL, or under a foreign key, moving single rows needs a primary key; add one");
  }
  return CheckTriggers(history, "DELETE");
}

Result<Archived> ArchiveRows(History& history, const RowChoice& choice) {
  CB_ASSIGN(RowFilter filter, RowFilter::Of(history, choice.condition));
  CB_TRY(CheckArchivable(history, filter));
  return Archiver(history, choice, std::move(filter)).Run();
}

}  // namespace coldbase::tiering
