#include "db/base_table/commit_writer.h"

#include <chrono>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/crash_point.h"
#include "base/deadline.h"
#include "db/index/index_cursor.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kJournalPoll(100);
constexpr std::uint64_t kRowsPerPoll = 1024;

// One commit's layers, by index.
using CommitLayers = std::vector<Layers>;

// Returns the commits by their timestamps.
std::map<std::uint64_t, CommitLayers> UnappliedCommits(const BaseTables& base_tables,
                                                       const Table& table) {
  std::map<std::uint64_t, CommitLayers> commits;
  for (std::uint32_t index = 0; index < table.indexes.size(); ++index) {
    for (Layer& layer : base_tables.UnappliedLayers(table, index)) {
      CommitLayers& commit =
          commits.try_emplace(layer.timestamp, table.indexes.size()).first->second;
      commit[index].push_back(std::move(layer));
    }
  }
  return commits;
}

// Writes commits to one base table. Each method that returns a bool returns whether to go on, which
// is false once the table is seen to be dropped or emptied.
class CommitWriter {
 public:
  CommitWriter(Journal& journal, RunStore& runs, std::unique_ptr<BaseWriter> writer,
               const Table& table, const std::function<bool()>& interrupted)
      : journal_(journal),
        runs_(runs),
        settings_(runs.settings()),
        table_(table),
        interrupted_(interrupted),
        writer_(std::move(writer)) {}

  Result<bool> Write(std::uint64_t timestamp, const CommitLayers& commit) {
    std::uint64_t bytes = 0;
    for (const Layer& layer : commit.front()) bytes += layer.run ? UINT32_MAX : layer.memory_bytes;
    CB_TRY(writer_->BeginCommit(timestamp, bytes));
    for (std::uint32_t index = 0; index < commit.size(); ++index) {
      CB_ASSIGN(const bool go_on, WriteIndex(index, commit[index]));
      if (!go_on) return false;
    }
    return true;
  }

  Status Flush() { return writer_->Flush(); }

 private:
  Result<bool> WriteIndex(std::uint32_t index, const Layers& layers) {
    IndexCursor cursor(runs_.reader(), table_.SchemaOf(index), layers, Tombstones::kShow,
                       Caching::kBypass);
    CB_TRY(cursor.Seek(""));
    while (cursor.Valid()) {
      CB_TRY(cursor.ReadAll(row_));
      CB_TRY(writer_->Write(index, cursor.key(), row_, cursor.deleted()));
      CB_TRY(cursor.Next());
      if (++written_ % kRowsPerPoll != 0) continue;
      CB_ASSIGN(const bool go_on, ShouldContinue());
      if (!go_on) return false;
    }
    return true;
  }

  Result<bool> ShouldContinue() {
    if (interrupted_ && interrupted_()) return InterruptedError();
    if (next_sync_.Expired()) {  // Another server may have dropped the table.
      CB_TRY(journal_.Sync(settings_.NewDeadline()));
      next_sync_ = Deadline::After(kJournalPoll);
    }
    const Snapshot state = journal_.Current();
    const Table* now = state->Find(table_.id);
    return now != nullptr && now->base() != nullptr && now->emptied_at == table_.emptied_at;
  }

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  const Table& table_;
  const std::function<bool()>& interrupted_;
  const std::unique_ptr<BaseWriter> writer_;
  std::vector<format::Value> row_;
  std::uint64_t written_ = 0;
  Deadline next_sync_ = Deadline::After(kJournalPoll);
};

}  // namespace

Status WriteCommits(Journal& journal, RunStore& runs, BaseTables& base_tables, const Table& table,
                    const std::function<bool()>& interrupted) {
  const std::map<std::uint64_t, CommitLayers> commits = UnappliedCommits(base_tables, table);
  if (commits.empty()) return {};
  CB_ASSIGN(const auto base, base_tables.Open(table));
  CommitWriter writer(journal, runs, base->NewWriter(), table, interrupted);
  for (const auto& [timestamp, commit] : commits) {
    CB_ASSIGN(const bool go_on, writer.Write(timestamp, commit));
    if (!go_on) return {};
  }
  CB_TRY(writer.Flush());
  CrashPoint("cells-applied");
  base_tables.applied().Raise(table.id, commits.rbegin()->first);
  return {};
}

}  // namespace coldbase::db
