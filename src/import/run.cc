#include "import/run.h"

#include <fmt/format.h>

#include <atomic>
#include <future>
#include <mutex>

#include "base/bytes.h"
#include "base/guard.h"
#include "base/interrupt.h"
#include "cells/row_key.h"
#include "import/increment.h"
#include "import/key_set.h"
#include "import/mapping.h"
#include "import/slices.h"
#include "import/target.h"

namespace coldbase::imports {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(100);
// For all readers together.
constexpr std::size_t kBatchBytes = std::size_t{6} << 20;

// Copies slices, each on its own thread. The first failure stops them all.
class Copier {
 public:
  Copier(const Job& job, const Source& source, const RowPlan& plan, const cells::Link& link)
      : job_(job), source_(source), plan_(plan), link_(link) {}

  Result<std::uint64_t> CopyAll(std::vector<Slice>& slices,
                                const std::function<void(std::uint64_t)>& progress) {
    std::vector<std::future<void>> copies;
    copies.reserve(slices.size());
    for (Slice& slice : slices) {
      copies.push_back(std::async(std::launch::async, [&] {
        Keep(Guarded([&] { return Copy(slice, kBatchBytes / slices.size()); }));
      }));
    }
    for (const std::future<void>& copy : copies) {
      while (copy.wait_for(kProgressInterval) != std::future_status::ready) progress(landed_);
    }
    if (first_error_) return Fail(*first_error_);
    return landed_.load();
  }

 private:
  void Keep(const Status& status) {
    const std::scoped_lock lock(mutex_);
    if (!status && !stopped_.exchange(true)) first_error_ = status.error();
  }

  Status GoOn() const {
    return stopped_ ? Fail(ErrorCode::kInterrupted, "stopped") : CheckInterrupt();
  }

  Status Copy(Slice& slice, std::size_t batch_bytes) {
    const sql::Connection::Watch watch(*slice.session, [this] { return GoOn(); });
    cells::Sender sender(link_, job_.hbase_table, batch_bytes,
                         [this](std::span<const hbase::Mutation> puts) -> Status {
                           if (job_.validate) CB_TRY(Validate(link_, job_, source_, plan_, puts));
                           landed_ += puts.size();
                           return {};
                         });
    RowMaker maker(job_, source_, plan_);
    const auto copy_row = [&](sql::Row row) -> Status {
      CB_TRY(GoOn());
      CB_ASSIGN(const std::string_view key, maker.KeyOf(row));
      if (!job_.allow_duplicate_keys && !plan_.keys_differ && !keys_.Add(key))
        CB_TRY(RefuseRepeat(key, maker.Describe(row)));
      CB_ASSIGN(hbase::Mutation put, maker.Put(row, sender));
      return sender.Add(std::move(put));
    };
    CB_TRY(slice.session->ForEach(source_.Select(slice.condition), copy_row));
    return sender.Flush();
  }

  // Only hashes are kept, so the source is read again for the two rows.
  Status RefuseRepeat(std::string_view key, const std::string& second) {
    const std::scoped_lock lock(search_mutex_);
    CB_TRY(GoOn());
    CB_ASSIGN(const auto session, Connect(job_.server));
    RowMaker maker(job_, source_, plan_);
    std::vector<std::string> rows;
    const Status searched = session->ForEach(source_.Select("", true), [&](sql::Row row) -> Status {
      if (maker.KeyOf(row) == key) rows.push_back(maker.Describe(row));
      return rows.size() == 2 ? Fail(ErrorCode::kDuplicateKey, "") : GoOn();
    });
    if (!searched && rows.size() < 2) return searched;
    // Then the hashes were the same and the keys are not, or the other row has gone since.
    if (rows.size() == 1) return {};
    if (rows.empty()) rows = {"(changed since)", second};
    const Status refused = Fail(ErrorCode::kDuplicateKey,
                                fmt::format("the rows {} and {} both have the row key {}, and one "
                                            "would overwrite the other; add a column to "
                                            "--hbase-row-key, or give --allow-duplicate-keys",
                                            rows[0], rows[1], cells::Quoted(key)));
    Keep(refused);
    return refused;
  }

  const Job& job_;
  const Source& source_;
  const RowPlan& plan_;
  const cells::Link& link_;
  KeySet keys_;
  std::atomic<std::uint64_t> landed_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex search_mutex_;
  std::mutex mutex_;
  std::optional<Error> first_error_;
};

// The server's estimate, or zero.
std::uint64_t ExpectedRows(sql::Connection& server, const Job& job) {
  if (job.table.empty() || !job.where.empty() || job.increment) return 0;
  return server
      .Number(fmt::format("SELECT table_rows FROM information_schema.tables WHERE table_schema = "
                          "DATABASE() AND table_name = _utf8mb4 X'{}'",
                          Hex(job.table)))
      .value_or(0);
}

}  // namespace

Result<Outcome> Run(const Job& job, const Listener& listener) {
  CB_ASSIGN(const auto client, hbase::Client::Create(job.hbase_uri));
  // Synced, because the source may be dropped next.
  const cells::Link link{{*client, job.hbase_table.space, hbase::Durability::kSynced},
                         [&job] { return Deadline::After(job.timeout); }};
  CB_ASSIGN(const auto server, Connect(job.server));
  CB_ASSIGN(Source source, Source::Describe(*server, job));
  CB_ASSIGN(const RowPlan plan, RowPlan::For(job, source));
  Outcome outcome{.statement = MappingStatement(job, source, plan)};
  if (job.increment) {
    CB_ASSIGN(outcome.last_value, NarrowToIncrement(*server, *job.increment, source));
  }
  CB_TRY(PrepareTarget(link, job, listener));
  const std::uint64_t expected_rows = ExpectedRows(*server, job);
  CB_ASSIGN(std::vector<Slice> slices, OpenSlices(*server, job, source, listener));
  outcome.readers = slices.size();
  CB_ASSIGN(outcome.rows, Copier(job, source, plan, link).CopyAll(slices, [&](std::uint64_t rows) {
    listener.progress(rows, expected_rows);
  }));
  return outcome;
}

}  // namespace coldbase::imports
