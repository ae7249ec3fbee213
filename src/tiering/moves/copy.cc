#include "tiering/moves/copy.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/crash_point.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/table_checksums.h"

namespace coldbase::tiering {
namespace {

// A chunk is one transaction, which a replica has to apply in one piece. Its size is limited so
// that replicas do not fall far behind.
constexpr std::uint64_t kChunkBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kMaxCopiedRows = 100'000;
constexpr int kSampleRows = 100;

class Copier {
 public:
  Copier(Servers& servers, const Copy& copy, Checksummer& checksummer)
      : servers_(servers),
        copy_(copy),
        checksummer_(checksummer),
        inserter_(copy.target_server, copy.target, checksummer.columns(), copy.constants),
        from_(copy.source.name.Quoted()) {
    if (const sql::Index* key = copy.source.key()) {
      order_.emplace(copy.source, key->parts);
      from_ += fmt::format(" FORCE INDEX ({})", sql::QuoteName(key->name));
    }
  }

  Status Run() {
    CB_TRY(ChooseChunkRows());
    if (order_ && !servers_.two_servers())
      return ChecksumSourceDuring([this] { return CopyInServer(); });
    if (copy_.resume_after)
      return ChecksumSourceDuring([this] { return CopyThroughClient(nullptr); });
    return CopyThroughClient(&checksummer_);
  }

 private:
  // Sizes the chunks from a sample of rows. The table's statistics cannot be used, because just
  // after EXCHANGE PARTITION they still describe the other table.
  Status ChooseChunkRows() {
    std::uint64_t rows = 1;
    std::uint64_t bytes = 1;
    const std::string sample = fmt::format(
        "SELECT {} FROM {} LIMIT {}", sql::SelectList(checksummer_.columns()), from_, kSampleRows);
    CB_TRY(servers_.hot().ForEach(sample, [&](sql::Row row) {
      ++rows;
      for (const sql::Value& value : row) bytes += value.value_or("").size();
      return Status();
    }));
    chunk_rows_ = std::clamp<std::uint64_t>(kChunkBytes * rows / bytes, 1, kMaxCopiedRows);
    return {};
  }

  // For a copy whose rows do not all pass through this process. While `work` copies, a second
  // thread reads the whole source on the reader session to compute its checksum.
  Status ChecksumSourceDuring(const std::function<Status()>& work) {
    std::atomic<bool> failed = false;
    ThreadPool pool(1);
    Task<Status> checksum_task;
    checksum_task.Start(&pool, [&] {
      return ChecksumRows(servers_.reader(), copy_.source.name.Quoted(), checksummer_,
                          [&]() -> Status { return failed ? Fail(Error()) : Status(); });
    });
    Status status = work();
    failed = !status;
    const Status checksummed = checksum_task.Await();
    return status ? checksummed : status;
  }

  Status EndChunk(std::uint64_t rows) {
    CrashPoint("chunk-copied");
    copied_ += rows;
    servers_.observer().Progress("copying " + copy_.label, copied_, copy_.expected_rows);
    if (copy_.between) CB_TRY(copy_.between());
    return servers_.Throttle();
  }

  // Copies with INSERT ... SELECT, which needs a key and both tables on one server.
  Status CopyInServer() {
    // Finding the key at which a chunk ends costs a scan, so a small table is copied as one chunk.
    const bool small = copy_.expected_rows > 0 && copy_.expected_rows < chunk_rows_;
    for (std::optional<sql::Record> last = copy_.resume_after;;) {
      std::string range = last ? order_->After(*last) : "TRUE";
      std::vector<sql::Record> end;
      if (!small) {
        CB_ASSIGN(
            end, servers_.hot().Query(fmt::format("SELECT {} FROM {} WHERE {} {} LIMIT 1 OFFSET {}",
                                                  sql::SelectList(order_->columns()), from_, range,
                                                  order_->OrderBy(), chunk_rows_ - 1)));
      }
      if (!end.empty()) range += " AND " + order_->Through(end.front());
      CB_TRY(copy_.target_server.Run(inserter_.InsertSelect(from_ + " WHERE " + range)));
      CB_TRY(EndChunk(copy_.target_server.affected_rows()));
      if (end.empty() || last == end.front()) return {};
      last = end.front();
    }
  }

  // Reads the rows into this process and inserts them. `checksummer` may be null.
  Status CopyThroughClient(Checksummer* checksummer) {
    std::string query =
        fmt::format("SELECT {} FROM {}", sql::SelectList(checksummer_.columns()), from_);
    if (copy_.resume_after) query += " WHERE " + order_->After(*copy_.resume_after);
    if (order_) query += ' ' + order_->OrderBy();

    sql::Transaction transaction(copy_.target_server);
    std::uint64_t rows = 0;
    const auto commit = [&]() -> Status {
      CB_TRY(transaction.Commit());
      return EndChunk(std::exchange(rows, 0));
    };
    const auto write = [&](sql::Row row) -> Status {
      if (checksummer != nullptr) checksummer->Add(row);
      if (!transaction.open()) CB_TRY(transaction.Begin());
      CB_ASSIGN(const bool sent, inserter_.Add(row));
      return ++rows >= chunk_rows_ && sent ? commit() : Status();
    };
    CB_TRY(servers_.hot().ForEach(query, write));
    CB_TRY(inserter_.Flush());
    return transaction.open() ? commit() : Status();
  }

  Servers& servers_;
  const Copy& copy_;
  Checksummer& checksummer_;
  sql::Inserter inserter_;
  std::string from_;
  std::optional<sql::Order> order_;

  std::uint64_t chunk_rows_ = 0;
  std::uint64_t copied_ = 0;
};

}  // namespace

Status CopyRows(Servers& servers, const Copy& copy, Checksummer& checksummer) {
  return Copier(servers, copy, checksummer).Run();
}

Status CompareRows(Servers& servers, sql::Connection& server, const std::string& source,
                   const Checksummer& expected, const std::string& label) {
  Checksummer found(expected.columns());
  CB_TRY(ChecksumRows(server, source, found, [&] {
    servers.observer().Progress("comparing " + label, found.checksum().rows,
                                expected.checksum().rows);
    return Status();
  }));
  if (found.checksum() == expected.checksum()) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("the copy of {} differs: {} written and {} read back{}; nothing was "
                  "removed, so compare the two tables' definitions",
                  label, FormatCount(expected.checksum().rows, "row"), found.checksum().rows,
                  found.checksum().rows == expected.checksum().rows ? " with other contents" : ""));
}

Status CompareBatch(ArchivedTable& archived, const LedgerEntry& entry, const Checksummer& expected,
                    const std::string& label) {
  return CompareRows(archived.servers(), archived.cold_server(),
                     archived.names().cold.Quoted() + " WHERE " + archived.RowsOf(entry), expected,
                     label);
}

}  // namespace coldbase::tiering
