#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "db/catalog/operation.h"
#include "db/index/layer.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// The points that a transaction can still roll back to. Time is counted in marks made.
struct Savepoints {
  std::uint64_t now = 0;
  std::set<std::uint64_t> live;

  // Whether a rollback could keep what was written at `earlier` and undo what was at `later`.
  bool Separate(std::uint64_t earlier, std::uint64_t later) const {
    const auto next = live.upper_bound(earlier);
    return next != live.end() && *next <= later;
  }
};

// One transaction's changes to one index: a buffer in memory, above unpublished runs in the store.
class IndexWrites {
 public:
  IndexWrites(RunStore& runs, const Savepoints& savepoints,
              std::shared_ptr<const format::Schema> schema)
      : runs_(runs),
        settings_(runs.settings()),
        savepoints_(savepoints),
        schema_(std::move(schema)) {}

  // `added_rows` is what the entry does to the table's row count.
  void Add(std::string_view key, std::string_view row, int added_rows);
  // For an insert by a load. While keys rise, they go past the buffer into a run. False if the
  // entry is left for Add. Flush must come before Add, BeginUnchecked, Changes and any read.
  Result<bool> Stream(std::string_view key, format::Row row);
  // Makes what was streamed readable. If either fails, so does every Flush until a rollback.
  Status Flush();
  void RollBackTo(std::uint64_t mark);
  // Moves the buffer into runs. A failure loses nothing, unless there is an batch: that is for a
  // commit, which reads no more and gives up as a whole.
  Status Spill(RunBatch* batch = nullptr);

  bool empty() const { return segments_.empty(); }
  bool has_runs() const;
  std::size_t memory_bytes() const { return memory_bytes_; }
  std::size_t buffered_row_bytes() const { return row_bytes_; }
  std::int64_t added_rows() const;
  bool MayContain(std::string_view prefix) const;
  // As they are now: later writes do not show in them.
  void AppendLayers(Layers& layers) const;
  IndexChanges Changes() const;

  // Entries added from now on are all inserts, and nobody has looked for their duplicates.
  void BeginUnchecked();
  bool unchecked() const { return !segments_.empty() && segments_.back().unchecked; }
  struct Unchecked {
    Layers earlier;
    Layers inserted;
    std::optional<std::string> repeated_key;  // Inserted twice, so that the runs have only one.
  };
  // After Spill.
  Unchecked SplitUnchecked() const;
  void EndUnchecked();

 private:
  struct SpilledRun {
    std::shared_ptr<const Run> run;
    unsigned merges = 0;  // That its entries have been through.
  };
  // What was written between two marks. No run spans two, so a rollback drops whole runs.
  struct Segment {
    std::uint64_t began = 0;
    std::size_t buffer_start = 0;
    std::int64_t added_rows = 0;
    std::vector<SpilledRun> runs;
    std::unique_ptr<RunWriter> writer;  // Of the last run, which rising keys go on extending.
    bool streaming = false;             // The writer has entries that the last run lacks.
    std::optional<Error> failure;       // Such entries are lost.
    bool unchecked = false;
    std::optional<std::string> repeated_key;
  };

  static Failure Abandon(Segment& segment, const Error& error);
  void OpenSegment(bool unchecked);
  // Unless a mark lies between them.
  void JoinToPrevious(std::size_t index);
  void ClearBuffer();
  Result<std::optional<Run>> WriteOut(Segment& segment, std::size_t buffer_end, RunBatch* batch);
  Status MergeSmallRuns(Segment& segment);

  RunStore& runs_;
  const Settings& settings_;
  const Savepoints& savepoints_;
  std::shared_ptr<const format::Schema> schema_;
  std::vector<Segment> segments_;
  std::shared_ptr<MemTable> buffer_;
  std::size_t buffered_ = 0;
  std::size_t memory_bytes_ = 0;
  std::size_t row_bytes_ = 0;
  bool rising_ = true;  // No key has come out of order, or been read, since the last spill.
};

}  // namespace coldbase::db
