#include "import/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <mutex>

#include "base/guard.h"
#include "base/interrupt.h"
#include "base/thread_pool.h"
#include "cells/row_key.h"
#include "import/increment.h"
#include "import/key_set.h"
#include "import/mapping.h"
#include "import/open_writers.h"
#include "import/slices.h"
#include "import/target.h"
#include "sql_client/encryption.h"
#include "sql_client/schema.h"

namespace coldbase::imports {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(100);

// The warnings that mean a result was truncated: by group_concat_max_len, by max_allowed_packet, or
// by a limit on rows examined or on recursion.
constexpr std::array kTruncationWarnings{1260, 1301, 1931};

// Copies all the slices concurrently. The first failure stops them all.
class Copier {
 public:
  Copier(const Job& job, const Source& source, const RowPlan& plan, const cells::Link& link)
      : job_(job), source_(source), plan_(plan), link_(link) {}

  Result<std::uint64_t> CopyAll(std::vector<Slice>& slices,
                                const std::function<void(std::uint64_t)>& progress) {
    const std::size_t batches_per_slice =
        std::max<std::size_t>(cells::Sender::kMaxInFlight / slices.size(), 1);
    std::vector<std::packaged_task<void()>> tasks;
    std::vector<std::future<void>> copies;
    for (Slice& slice : slices) {
      tasks.emplace_back(
          [&] { RecordError(CatchExceptions([&] { return Copy(slice, batches_per_slice); })); });
      copies.push_back(tasks.back().get_future());
    }
    // Every slice gets a thread, and this thread stays free to report progress.
    ThreadPool readers(slices.size());
    for (std::packaged_task<void()>& task : tasks) readers.Post(std::ref(task));
    bool aborted = false;
    for (const std::future<void>& copy : copies) {
      while (copy.wait_for(kProgressInterval) != std::future_status::ready) {
        progress(rows_written_);
        RecordError(CheckInterrupt());
        // A reader may be blocked on the server for a long time, so close its session to wake it.
        if (stopped_ && !std::exchange(aborted, true)) AbortAll(slices);
      }
    }
    if (first_error_) return Fail(*first_error_);
    return rows_written_.load();
  }

  // After CopyAll, the server's first warning, or an empty string.
  const std::string& first_warning() const { return first_warning_; }

 private:
  void RecordError(const Status& status) {
    const std::scoped_lock lock(mutex_);
    if (!status && !stopped_.exchange(true)) first_error_ = status.error();
  }

  void AbortAll(std::vector<Slice>& slices) {
    for (Slice& slice : slices) slice.session->Abort();
    const std::scoped_lock lock(mutex_);
    if (search_session_) search_session_->Abort();
  }

  Status CheckNotStopped() const {
    return stopped_ ? Fail(ErrorCode::kInterrupted, "stopped") : CheckInterrupt();
  }

  Status Copy(Slice& slice, std::size_t batches_per_slice) {
    const sql::Connection::Watch watch(*slice.session, [this] { return CheckNotStopped(); });
    cells::Sender sender(link_, job_.hbase_table, batches_per_slice,
                         [this](std::span<const hbase::Mutation> puts) -> Status {
                           if (job_.validate) CB_TRY(Validate(link_, job_, source_, plan_, puts));
                           rows_written_ += puts.size();
                           return {};
                         });
    RowMaker maker(job_, source_, plan_);
    const auto copy_row = [&](sql::Row row) -> Status {
      CB_TRY(CheckNotStopped());
      CB_ASSIGN(const std::string_view key, maker.KeyOf(row));
      if (!job_.allow_duplicate_keys && !plan_.keys_unique && !keys_.Add(key))
        CB_TRY(CheckDuplicateKey(key, maker.Describe(row)));
      CB_ASSIGN(hbase::Mutation put, maker.Put(row, sender));
      return sender.Add(std::move(put));
    };
    CB_TRY(slice.session->ForEach(source_.Select(slice.condition), copy_row));
    CB_TRY(CheckWarnings(*slice.session));
    return sender.Flush();
  }

  Status CheckWarnings(sql::Connection& session) {
    if (session.warning_count() == 0) return {};
    CB_ASSIGN(const std::uint64_t raised, session.Number("SHOW COUNT(*) WARNINGS"));
    CB_ASSIGN(const auto warnings, session.Query("SHOW WARNINGS"));
    for (const sql::Record& warning : warnings) {
      const std::string text = fmt::format("{} (warning {})", warning.Text(2), warning.Number(1));
      if (std::ranges::count(kTruncationWarnings, warning.Number(1)) != 0) {
        return Fail(ErrorCode::kRefused,
                    fmt::format("the server gave less than was selected: {}; raise that limit, as "
                                "with the URL's sessionVariables",
                                text));
      }
      const std::scoped_lock lock(mutex_);
      if (first_warning_.empty()) first_warning_ = text;
    }
    // The server lists only max_error_count warnings, and an unlisted warning could report a
    // truncated value.
    if (raised > warnings.size()) {
      return Fail(ErrorCode::kRefused,
                  fmt::format("the server gave more warnings than it lists, the first being: {}; "
                              "change the query so that it gives none",
                              warnings.empty() ? "unknown" : warnings.front().Text(2)));
    }
    return {};
  }

  // Called when a row key's hash has been seen before. `keys_` holds only hashes, so this reads the
  // source again to find the two rows. It succeeds if the match was only a hash collision.
  Status CheckDuplicateKey(std::string_view key, const std::string& second) {
    const std::scoped_lock lock(search_mutex_);
    CB_TRY(CheckNotStopped());
    if (!search_session_) {
      CB_ASSIGN(auto session, Connect(job_.server));
      const std::scoped_lock publishing(mutex_);
      search_session_ = std::move(session);
    }
    RowMaker maker(job_, source_, plan_);
    bool same_hash = false;
    std::vector<std::string> rows;
    Status searched =
        search_session_->ForEach(source_.Select("", true), [&](sql::Row row) -> Status {
          const std::string_view other = maker.KeyOf(row).value_or("");
          if (other == key) rows.push_back(maker.Describe(row));
          same_hash |= other != key && KeySet::Hash(other) == KeySet::Hash(key);
          return rows.size() == 2 ? Fail(ErrorCode::kDuplicateKey, "") : CheckNotStopped();
        });
    if (!searched && rows.size() < 2) return searched;
    if (rows.size() == 1 && same_hash) return {};
    if (rows.size() < 2) rows = {"(changed since)", second};
    Status refused = Fail(ErrorCode::kDuplicateKey,
                          fmt::format("the rows {} and {} both have the row key {}, and one "
                                      "would overwrite the other; add a column to "
                                      "--hbase-row-key, or give --allow-duplicate-keys",
                                      rows[0], rows[1], cells::Quoted(key)));
    RecordError(refused);
    return refused;
  }

  const Job& job_;
  const Source& source_;
  const RowPlan& plan_;
  const cells::Link& link_;
  KeySet keys_;
  std::atomic<std::uint64_t> rows_written_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex search_mutex_;
  std::mutex mutex_;
  std::unique_ptr<sql::Connection> search_session_;  // Set while holding both mutexes.
  std::optional<Error> first_error_;
  std::string first_warning_;
};

// Refuses to copy an encrypted table into unencrypted cells. A query or a view can read any table,
// so for those every table on the server is checked.
Status RefuseEncrypted(sql::Connection& server, const Job& job) {
  // The session has the user's SQL mode, in which a backslash may not escape a quote in a name.
  CB_ASSIGN(const std::string mode, server.Text("SELECT @@sql_mode LIMIT 1"));
  CB_TRY(server.Run("SET sql_mode = ''"));
  std::optional<sql::TableName> table;
  if (!job.table.empty()) {
    table = {job.server.login.database.value_or(""), job.table};
    CB_ASSIGN(const std::string type, sql::TypeOf(server, *table));
    if (type.empty() || type == "VIEW") table.reset();
  }
  CB_ASSIGN(const std::string evidence, sql::EvidenceOfEncryption(server, table));
  if (evidence.empty()) return server.Run("SET sql_mode = " + sql::QuoteText(mode));
  return Fail(ErrorCode::kRefused,
              fmt::format("{}{}, and the cells would not be encrypted; to write them in the clear, "
                          "give --allow-plaintext",
                          table ? "" : "a query or a view may read any table; ", evidence));
}

}  // namespace

Result<Outcome> Run(const Job& job, const Listener& listener) {
  CB_ASSIGN(const auto client, hbase::Client::Create(job.hbase_uri));
  // Each reader needs a thread for at least one batch in flight to HBase.
  ThreadPool senders(
      std::max<std::size_t>(cells::Sender::kMaxInFlight, std::min(job.readers, kMaxReaders)));
  // Writes are synced, because the user may drop the source table next.
  const cells::Link link{{*client, job.hbase_table.space, hbase::Durability::kSynced},
                         [&job] { return Deadline::After(job.timeout); },
                         &senders};
  CB_ASSIGN(const auto server, Connect(job.server));
  CB_ASSIGN(Source source, Source::Describe(*server, job));
  if (!job.allow_plaintext) CB_TRY(RefuseEncrypted(*server, job));
  CB_ASSIGN(const RowPlan plan, RowPlan::For(job, source));
  Outcome outcome{.statement = MappingStatement(job, source, plan)};
  if (job.increment) {
    CB_ASSIGN(outcome.last_value, NarrowToIncrement(*server, *job.increment, source, listener));
    // The range is fixed by now, and the readers take their snapshots after this wait.
    if (job.increment->overlap == 0) CB_TRY(AwaitOpenWriters(*server, job.timeout));
    if (!plan.covers_primary_key)
      listener.note(
          "the row key lacks a part of the primary key, so a row may overwrite one of an earlier "
          "run");
  }
  CB_TRY(PrepareTarget(link, job, listener));
  const std::uint64_t expected_rows = job.where.empty() && !job.increment ? source.table_rows() : 0;
  CB_ASSIGN(std::vector<Slice> slices, OpenSlices(*server, job, source, listener));
  outcome.readers = slices.size();
  Copier copier(job, source, plan, link);
  CB_ASSIGN(outcome.rows, copier.CopyAll(slices, [&](std::uint64_t rows) {
    listener.progress(rows, expected_rows);
  }));
  if (!copier.first_warning().empty())
    listener.note("the server warned: " + copier.first_warning());
  return outcome;
}

}  // namespace coldbase::imports
