#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "db/compaction/open_snapshots.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// Flushes memtables to runs, and compacts runs into fewer runs. Neither changes what a table shows.
// Thread-safe.
//
// Both follow one protocol. Servers do not coordinate it, so two may start on the same layers.
//
// 1. A flush first appends a SealMemTable entry, so that later commits start a new memtable. Every
//    server builds its memtables by replaying the journal, so all of them now agree on what the
//    sealed layer holds. After a crash the layer is rebuilt, still sealed, and is flushed first.
// 2. An entry reserves the id of the new run. This precedes the first block, so that garbage
//    collection never takes the blocks for orphans.
// 3. The layers are merged into the new run. Tombstones are dropped only if nothing lies below
//    these layers, neither an older layer nor a base table. A crash leaves a pending run that no
//    table names, and garbage collection deletes it.
// 4. A ReplaceLayers entry swaps the run for the layers, provided that they are still in the index
//    and the id is still reserved. If not, the run is abandoned to garbage collection. The entry is
//    atomic, so a crash leaves either the old layers or the new run.
// 5. The replaced runs are now obsolete. Their blocks stay for older snapshots, until garbage
//    collection deletes them (gc/garbage_collector.h).
class Compactor {
 public:
  // Polled during long work, which stops when it returns true.
  using Interrupted = std::function<bool()>;
  static constexpr std::uint64_t kEntriesPerPoll = 4096;

  Compactor(Journal& journal, RunStore& runs)
      : journal_(journal), runs_(runs), settings_(runs.settings()), snapshots_(journal, runs) {}

  // Each does at most one flush or compaction, and returns whether there was one to do. FlushOne
  // first frees the memtables that earlier flushes have left to snapshots.
  Result<bool> FlushOne();
  Result<bool> CompactOne(const Interrupted& interrupted);

  // Flushes until the memtables are within their limit. This is how commits are throttled.
  Status MakeRoom();
  // Flushes the memtables that the table has now.
  Status FlushTable(const TableRef& ref);
  // Compacts each index of the table to one run. Commits that are made meanwhile stay above it.
  Status CompactAll(const TableRef& ref, const Interrupted& interrupted);
  // Does the compactions that are due in one table. CompactOne leaves generations alone, because
  // they share runs, and each would get its own copy of the result.
  Status CompactWhileDue(const TableRef& ref, const Interrupted& interrupted);

  OpenSnapshots& snapshots() { return snapshots_; }
  std::uint64_t flushes() const { return flushes_; }
  std::uint64_t compactions() const { return compactions_; }

 private:
  // Seals the index's open memtable, if it has one, and returns the resulting state.
  Result<Snapshot> SealOpenMemTable(TableId id, std::uint32_t index);
  // Merges the layers into a run and publishes it. Returns false if another thread or server
  // replaced the layers first.
  Result<bool> MergeAndReplace(const Table& table, std::uint32_t index,
                               std::span<const Layer> layers, const Interrupted& interrupted);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  OpenSnapshots snapshots_;
  std::timed_mutex flush_mutex_;
  std::mutex retry_mutex_;
  // Indexes whose compaction failed, for example on a damaged block. Each is skipped until its
  // deadline, so that it does not starve the others.
  std::map<std::pair<TableId, std::uint32_t>, Deadline> retry_after_;
  std::atomic<std::uint64_t> flushes_ = 0;
  std::atomic<std::uint64_t> compactions_ = 0;
};

}  // namespace coldbase::db
