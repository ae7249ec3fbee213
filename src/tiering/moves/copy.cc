#include "tiering/moves/copy.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/crash_point.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/history/survey.h"

namespace coldbase::tiering {
namespace {

// A chunk is one transaction, which a replica has to apply in one piece.
constexpr std::uint64_t kChunkBytes = std::uint64_t{16} << 20;
constexpr std::uint64_t kMostCopiedRows = 100'000;
constexpr int kSampleRows = 100;

class Copier {
 public:
  Copier(Site& site, const Copy& copy, Counter& counter)
      : site_(site),
        copy_(copy),
        counter_(counter),
        inserter_(copy.target_server, copy.target, counter.columns(), copy.constants),
        from_(copy.source.name.Quoted()) {
    if (const sql::Index* key = copy.source.key()) {
      order_.emplace(copy.source, key->parts);
      from_ += fmt::format(" FORCE INDEX ({})", sql::QuoteName(key->name));
    }
  }

  Status Run() {
    CB_TRY(ChooseChunkRows());
    if (order_ && !site_.two_servers()) return CountBeside([this] { return CopyInServer(); });
    if (copy_.resume_after) return CountBeside([this] { return Stream(nullptr); });
    return Stream(&counter_);
  }

 private:
  // From a sample, because the statistics of a table that has just been exchanged are another's.
  Status ChooseChunkRows() {
    std::uint64_t rows = 1;
    std::uint64_t bytes = 1;
    const std::string sample = fmt::format("SELECT {} FROM {} LIMIT {}",
                                           sql::SelectList(counter_.columns()), from_, kSampleRows);
    CB_TRY(site_.hot().ForEach(sample, [&](sql::Row row) {
      ++rows;
      for (const sql::Value& value : row) bytes += value.value_or("").size();
      return Status();
    }));
    chunk_rows_ = std::clamp<std::uint64_t>(kChunkBytes * rows / bytes, 1, kMostCopiedRows);
    return {};
  }

  Status CountBeside(const std::function<Status()>& work) {
    std::atomic<bool> failed = false;
    auto counted = std::async(std::launch::async, [&] {
      return CountRows(site_.reader(), copy_.source.name.Quoted(), counter_,
                       [&]() -> Status { return failed ? Fail(Error()) : Status(); });
    });
    Status status = work();
    failed = !status;
    const Status count = counted.get();
    return status ? count : status;
  }

  Status EndChunk(std::uint64_t rows) {
    CrashPoint("chunk-copied");
    copied_ += rows;
    site_.observer().Progress("copying " + copy_.label, copied_, copy_.expected_rows);
    if (copy_.between) CB_TRY(copy_.between());
    return site_.Throttle();
  }

  Status CopyInServer() {
    // Looking for a chunk's end costs a scan, which a small table is spared.
    const bool small = copy_.expected_rows > 0 && copy_.expected_rows < chunk_rows_;
    for (std::optional<sql::Record> last = copy_.resume_after;;) {
      std::string range = last ? order_->After(*last) : "TRUE";
      std::vector<sql::Record> end;
      if (!small) {
        CB_ASSIGN(end,
                  site_.hot().Query(fmt::format("SELECT {} FROM {} WHERE {} {} LIMIT 1 OFFSET {}",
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

  Status Stream(Counter* counter) {
    std::string query =
        fmt::format("SELECT {} FROM {}", sql::SelectList(counter_.columns()), from_);
    if (copy_.resume_after) query += " WHERE " + order_->After(*copy_.resume_after);
    if (order_) query += ' ' + order_->OrderBy();

    sql::Transaction transaction(copy_.target_server);
    std::uint64_t rows = 0;
    const auto commit = [&]() -> Status {
      CB_TRY(transaction.Commit());
      return EndChunk(std::exchange(rows, 0));
    };
    const auto write = [&](sql::Row row) -> Status {
      if (counter != nullptr) counter->Add(row);
      if (!transaction.open()) CB_TRY(transaction.Begin());
      CB_ASSIGN(const bool sent, inserter_.Add(row));
      return ++rows >= chunk_rows_ && sent ? commit() : Status();
    };
    CB_TRY(site_.hot().ForEach(query, write));
    CB_TRY(inserter_.Flush());
    return transaction.open() ? commit() : Status();
  }

  Site& site_;
  const Copy& copy_;
  Counter& counter_;
  sql::Inserter inserter_;
  std::string from_;
  std::optional<sql::Order> order_;

  std::uint64_t chunk_rows_ = 0;
  std::uint64_t copied_ = 0;
};

}  // namespace

Status CopyRows(Site& site, const Copy& copy, Counter& counter) {
  return Copier(site, copy, counter).Run();
}

Status CompareRows(Site& site, sql::Connection& server, const std::string& source,
                   const Counter& expected, const std::string& label) {
  Counter found(expected.columns());
  CB_TRY(CountRows(server, source, found, [&] {
    site.observer().Progress("comparing " + label, found.tally().rows, expected.tally().rows);
    return Status();
  }));
  if (found.tally() == expected.tally()) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format("the copy of {} differs: {} written and {} read back{}; nothing was "
                  "removed, so compare the two tables' definitions",
                  label, Counted(expected.tally().rows, "row"), found.tally().rows,
                  found.tally().rows == expected.tally().rows ? " with other contents" : ""));
}

}  // namespace coldbase::tiering
