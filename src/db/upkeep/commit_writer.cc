#include "db/upkeep/commit_writer.h"

#include <chrono>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/crash_point.h"
#include "base/deadline.h"
#include "cells/writer.h"
#include "db/index/index_cursor.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kJournalPoll(100);
constexpr std::uint64_t kRowsPerPoll = 1024;

// One commit's layers, by index.
using CommitLayers = std::vector<Layers>;

// By timestamp.
std::map<std::uint64_t, CommitLayers> UnappliedCommits(const Storage& storage, const Table& table) {
  std::map<std::uint64_t, CommitLayers> commits;
  for (std::uint32_t index = 0; index < table.indexes.size(); ++index) {
    for (Layer& layer : storage.Unapplied(table, index)) {
      CommitLayers& commit =
          commits.try_emplace(layer.timestamp, table.indexes.size()).first->second;
      commit[index].push_back(std::move(layer));
    }
  }
  return commits;
}

// Each `bool` says whether to go on: false once the table is seen to be dropped or emptied.
class CommitWriter {
 public:
  CommitWriter(Storage& storage, const Table& table, const std::function<bool()>& interrupted)
      : storage_(storage),
        table_(table),
        interrupted_(interrupted),
        writer_(*storage.link, *table.design()) {}

  Result<bool> Write(std::uint64_t timestamp, const CommitLayers& commit) {
    std::uint64_t bytes = 0;
    for (const Layer& layer : commit.front()) bytes += layer.run ? UINT32_MAX : layer.memory_bytes;
    CB_TRY(writer_.Begin(static_cast<std::int64_t>(timestamp), bytes));
    for (std::uint32_t index = 0; index < commit.size(); ++index) {
      CB_ASSIGN(const bool go_on, WriteIndex(index, commit[index]));
      if (!go_on) return false;
    }
    return true;
  }

  Status Flush() { return writer_.Flush(); }

 private:
  Result<bool> WriteIndex(std::uint32_t index, const Layers& layers) {
    const IndexDefinition& definition = table_.definition->indexes[index];
    IndexCursor cursor(storage_.reader, table_.SchemaOf(index), layers, Tombstones::kShow,
                       Caching::kBypass);
    CB_TRY(cursor.Seek(""));
    while (cursor.Valid()) {
      CB_TRY(cursor.ReadAll(row_));
      CB_TRY(index == 0 ? writer_.WriteRow(cursor.key(), row_, cursor.deleted())
                        : writer_.WriteEntry(definition.id, definition.schema, cursor.key(), row_,
                                             cursor.deleted()));
      CB_TRY(cursor.Next());
      if (++written_ % kRowsPerPoll != 0) continue;
      CB_ASSIGN(const bool go_on, Poll());
      if (!go_on) return false;
    }
    return true;
  }

  Result<bool> Poll() {
    if (interrupted_ && interrupted_()) return Stopped();
    if (next_look_.Expired()) {  // Another server may have dropped it.
      CB_TRY(storage_.journal.Sync(storage_.settings.NewDeadline()));
      next_look_ = Deadline::After(kJournalPoll);
    }
    const Snapshot state = storage_.journal.Current();
    const Table* now = state->Find(table_.id);
    return now != nullptr && now->design() != nullptr && now->emptied_at == table_.emptied_at;
  }

  Storage& storage_;
  const Table& table_;
  const std::function<bool()>& interrupted_;
  cells::Writer writer_;
  std::vector<format::Value> row_;
  std::uint64_t written_ = 0;
  Deadline next_look_ = Deadline::After(kJournalPoll);
};

}  // namespace

Status WriteCommits(Storage& storage, const Table& table,
                    const std::function<bool()>& interrupted) {
  const std::map<std::uint64_t, CommitLayers> commits = UnappliedCommits(storage, table);
  if (commits.empty()) return {};
  CommitWriter writer(storage, table, interrupted);
  for (const auto& [timestamp, commit] : commits) {
    CB_ASSIGN(const bool go_on, writer.Write(timestamp, commit));
    if (!go_on) return {};
  }
  CB_TRY(writer.Flush());
  CrashPoint("cells-applied");
  storage.applied.Raise(table.id, commits.rbegin()->first);
  return {};
}

}  // namespace coldbase::db
