#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <utility>

#include "db/journal/run_store.h"

namespace coldbase::db {

// Turns memory tables into runs, and runs into fewer runs. What a table shows never changes by it,
// and work that another server has done first is thrown away. Thread-safe.
class Compactor {
 public:
  // Polled during long work; true stops it.
  using Interrupted = std::function<bool()>;
  static constexpr std::uint64_t kEntriesPerPoll = 4096;

  Compactor(Journal& journal, RunStore& runs)
      : journal_(journal), runs_(runs), settings_(runs.settings()) {}

  // Each does one piece of work, and says whether there was any.
  Result<bool> FlushOne();
  Result<bool> CompactOne(const Interrupted& interrupted);

  // Flushes until the memory tables are within their limit.
  Status MakeRoom();
  // Leaves each index of the table as one run, apart from commits made meanwhile.
  Status CompactAll(const TableRef& ref, const Interrupted& interrupted);

  std::uint64_t flushes() const { return flushes_; }
  std::uint64_t compactions() const { return compactions_; }

 private:
  // Ends the growth of the index's memory table, and gives the state after that.
  Result<Snapshot> Seal(TableId id, std::uint32_t index);
  // False if the layers were replaced by somebody else first.
  Result<bool> Replace(const Table& table, std::uint32_t index, std::span<const Layer> layers,
                       const Interrupted& interrupted);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  std::timed_mutex flush_mutex_;
  std::mutex trouble_mutex_;
  // Indexes whose merge met a damaged block, so that they do not keep the others waiting.
  std::map<std::pair<TableId, std::uint32_t>, Deadline> troubled_;
  std::atomic<std::uint64_t> flushes_ = 0;
  std::atomic<std::uint64_t> compactions_ = 0;
};

}  // namespace coldbase::db
