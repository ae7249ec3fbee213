#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "db/index/index_cursor.h"
#include "db/journal/journal.h"
#include "db/journal/reservations.h"
#include "db/run/block_reader.h"
#include "db/run/run_writer.h"

namespace coldbase::db {

// A commit that touches many indexes writes many small runs. They share one batch, so that one
// journal entry reserves all their ids and one request carries all their blocks. The blocks cannot
// be read until they have been sent.
struct RunBatch {
  std::size_t expected_runs = 0;
  std::vector<ReservedId> spare_ids;
  UnsentBlocks blocks;
};

// Reads and writes the runs of one store. A new run belongs to no table until a journal entry
// publishes it. Thread-safe.
class RunStore {
 public:
  // All three must outlive it.
  RunStore(store::Store& store, const Settings& settings, Journal& journal);

  // Starts a run under an id that has just been reserved in the journal.
  Result<std::unique_ptr<RunWriter>> NewRun(const format::Schema& schema,
                                            RunBatch* batch = nullptr);
  // Writes the entries that the layers show as one run. Returns nullopt if they show none.
  // `on_entry` sees each entry first, and stops the merge by returning an error.
  Result<std::optional<Run>> Merge(std::shared_ptr<const format::Schema> schema,
                                   std::span<const Layer> layers, Tombstones tombstones,
                                   const std::function<Status(IndexCursor&)>& on_entry);

  store::Store& store() { return store_; }
  const Settings& settings() const { return settings_; }
  Reservations& reservations() { return reservations_; }
  BlockReader& reader() { return reader_; }

 private:
  store::Store& store_;
  const Settings& settings_;
  Reservations reservations_;
  BlockReader reader_;
};

}  // namespace coldbase::db
