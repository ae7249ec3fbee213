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

// The savepoints that a transaction can still roll back to. `now` is a logical clock, which counts
// the savepoints set so far. A savepoint is the value that it advanced the clock to.
struct Savepoints {
  std::uint64_t now = 0;
  std::set<std::uint64_t> live;

  // Whether a rollback could keep what was written at `earlier` and undo what was written at
  // `later`.
  bool AnyBetween(std::uint64_t earlier, std::uint64_t later) const {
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
  // Inserts an entry of a bulk load. While keys ascend, entries bypass the buffer and go straight
  // into a run. Returns false if the caller must Add the entry instead. Flush must be called before
  // Add, BeginUnchecked, Changes and any read. `limit_bytes` is the memory that the transaction may
  // hold.
  Result<bool> Stream(std::string_view key, format::Row row, std::size_t limit_bytes);
  // Makes the streamed entries readable. Once Stream or Flush has failed, every Flush fails until a
  // rollback.
  Status Flush();
  void RollBackTo(std::uint64_t savepoint);
  // Moves the buffer into runs. Without a batch, a failure loses nothing. With a batch it may lose
  // entries, so only a commit passes one: a commit reads nothing more, and fails as a whole.
  Status Spill(RunBatch* batch = nullptr);

  bool empty() const { return segments_.empty(); }
  bool has_runs() const;
  std::size_t memory_bytes() const { return memory_bytes_; }
  std::size_t buffered_row_bytes() const { return row_bytes_; }
  std::int64_t added_rows() const;
  bool MayContain(std::string_view prefix) const;
  // Appends the changes as layers. Later writes do not show in those layers.
  void AppendLayers(Layers& layers) const;
  IndexChanges Changes() const;

  // Declares that the entries added from now on are inserts that have not been checked for
  // duplicates.
  void BeginUnchecked();
  bool unchecked() const { return !segments_.empty() && segments_.back().unchecked; }
  struct Unchecked {
    Layers earlier;
    Layers inserted;
    // A key that was inserted twice. The runs keep only one of its entries, so it is noted here.
    std::optional<std::string> repeated_key;
  };
  // Separates the unchecked entries from the earlier ones. Call Spill first.
  Unchecked SplitUnchecked() const;
  void EndUnchecked();

 private:
  struct SpilledRun {
    std::shared_ptr<const Run> run;
    unsigned merges = 0;  // How many merges its entries have been through.
  };
  // What was written between two savepoints. No run spans two segments, so a rollback drops whole
  // runs.
  struct Segment {
    std::uint64_t began = 0;
    std::size_t buffer_start = 0;
    std::int64_t added_rows = 0;
    std::vector<SpilledRun> runs;
    std::unique_ptr<RunWriter> writer;  // Extends the last run while keys ascend.
    bool streaming = false;             // The writer has entries that the last run lacks.
    std::optional<Error> failure;       // Set if streamed entries were lost.
    bool unchecked = false;
    std::optional<std::string> repeated_key;
  };

  // Records that the segment has lost its streamed entries, and returns the error.
  static Failure FailSegment(Segment& segment, const Error& error);
  void OpenSegment(bool unchecked);
  // Joins a segment to the one before it, unless a live savepoint lies between them.
  void JoinToPrevious(std::size_t index);
  void ClearBuffer();
  Result<std::optional<Run>> WriteSegment(Segment& segment, std::size_t buffer_end,
                                          RunBatch* batch);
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
  bool ascending_ = true;  // No key has come out of order, or been read, since the last spill.
};

}  // namespace coldbase::db
