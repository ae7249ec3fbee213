#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "db/index/index_cursor.h"
#include "db/scan/run_scan.h"

namespace coldbase::db {

// Makes a cursor's forward scans skip the entries that fail a condition, and optionally aggregate
// the rest. Each run is filtered by itself, in a RunScan, and the cursor merges what is left. The
// entries of a memtable and of the layers above it are shown unfiltered, so the reader must still
// check every row.
class Scan {
 public:
  Scan(Condition condition, std::optional<AggregateSpec> aggregate_spec,
       std::function<bool()> interrupted, ScanSavings& savings)
      : spec_{std::move(condition), std::move(aggregate_spec), std::move(interrupted), savings} {}

  bool aggregates() const { return spec_.aggregate_spec.has_value(); }
  // Makes the runs leave out these keys too. They must be sorted, and last as long as the scan is
  // used.
  void Exclude(std::span<const std::string> keys) { spec_.excluded = keys; }

  // Call this before each seek. Entries from `end` on are not wanted, and an empty `end` is no
  // bound. Until Detach, neither the cursor nor the scan may be used without the other.
  void Attach(IndexCursor& cursor, std::string end);
  void Detach();

  // Returns the current entry's partial aggregate, or null if the entry stands only for itself.
  const PartialAggregate* partial() const {
    const RunScan* const run = CurrentRun();
    return run == nullptr ? nullptr : run->partial();
  }
  std::span<const ColumnTotal> column_totals() const { return CurrentRun()->column_totals(); }

 private:
  const RunScan* CurrentRun() const;

  ScanSpec spec_;
  IndexCursor* cursor_ = nullptr;
  std::deque<RunScan> runs_;
};

}  // namespace coldbase::db
