#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "db/index/index_cursor.h"
#include "db/journal/applied_timestamps.h"
#include "db/journal/journal.h"
#include "db/journal/reservations.h"
#include "db/run/block_reader.h"
#include "db/run/run_writer.h"

namespace coldbase::db {

// Lets many small runs share their round trips. Their blocks cannot be read until they are sent.
struct Outbox {
  std::size_t expected_runs = 0;
  std::vector<ReservedId> spare_ids;
  UnsentBlocks blocks;
};

// A store with its journal and its blocks: what transactions and upkeep both stand on. Thread-safe.
struct Storage {
  Storage(store::Store& backing, const Settings& all_settings, ServerId server,
          Journal::Observer observer);

  // With a freshly reserved id.
  Result<std::unique_ptr<RunWriter>> NewRun(const format::Schema& schema, Outbox* outbox = nullptr);

  // Writes what the layers show as one unpublished run; nullopt if they show nothing. `on_entry`
  // sees each entry first, and may stop the merge.
  Result<std::optional<Run>> Merge(std::shared_ptr<const format::Schema> schema,
                                   std::span<const Layer> layers, Tombstones tombstones,
                                   const std::function<Status(IndexCursor&)>& on_entry);

  // The index's layers, less those that HBase is known to have.
  Layers Unapplied(const Table& table, std::uint32_t index) const;
  // The index as committed, with `own` above it.
  std::unique_ptr<IndexCursor> OpenIndex(const Table& table, std::uint32_t index, const Layers& own,
                                         Caching caching = Caching::kUse);

  store::Store& store;
  const Settings& settings;
  const std::unique_ptr<ThreadPool> pool;  // Null unless Settings::background is set.
  const std::optional<cells::Link> link;   // Only a store in HBase has CELLS tables.
  AppliedTimestamps applied;
  Journal journal;
  Reservations reservations;
  BlockReader reader;
};

}  // namespace coldbase::db
