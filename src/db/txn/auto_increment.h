#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/result.h"
#include "db/journal/journal.h"

namespace coldbase::db {

// The values offset, offset + step, offset + 2 * step and so on, up to `most`.
struct Sequence {
  std::uint64_t offset = 1;
  std::uint64_t step = 1;
  std::uint64_t most = UINT64_MAX - 1;
};

// AUTO_INCREMENT values. They come from ranges reserved in the journal, so none is
// handed out twice, after a crash or by another server. Thread-safe.
class AutoIncrement {
 public:
  AutoIncrement(Journal& journal, const Settings& settings)
      : journal_(journal), settings_(settings) {}

  // Allocates `count` consecutive values of the sequence, and returns the first. If the sequence is
  // exhausted, the result is above `most`. If it runs out partway, only the values up to `most` are
  // allocated.
  Result<std::uint64_t> Take(const TableRef& ref, const Sequence& sequence, std::uint64_t count);
  // For a caller that picks values itself. Returns the lowest value that the caller may pick, after
  // making sure that `count` values from there on are reserved.
  Result<std::uint64_t> ReserveForCaller(const TableRef& ref, std::uint64_t least,
                                         const Sequence& sequence, std::uint64_t count);
  // Takes a value that the caller has picked. Fails with kConflict if another server may have
  // reserved the value.
  Status TakeValue(const TableRef& ref, std::uint64_t value);
  // Notes that a row was given the explicit value `next - 1`, so that later values are higher.
  void Raise(TableId table, std::uint64_t emptied_at, std::uint64_t next);
  // Durably makes every later value at least `next`.
  Status Advance(const Table& table, std::uint64_t next);
  // Returns the lowest value that Take may return next.
  std::uint64_t Peek(const Table& table);

  // For a clean stop. Gives back the unused part of each reservation, so that a restart leaves no
  // gap.
  Status ReleaseUnused(Deadline deadline);

 private:
  struct Range {
    // Identifies the truncation of the table after which this range was made.
    std::uint64_t emptied_at = 0;
    std::uint64_t next = 1;
    std::uint64_t end = 0;  // The end of this server's reservation.
    // The last few intervals that this server reserved, each as [first, end).
    std::vector<std::pair<std::uint64_t, std::uint64_t>> owned;
    std::uint64_t spare = 0;  // How many extra values the next reservation takes.
  };

  Range& RangeOf(TableId table, std::uint64_t emptied_at);
  Range& RangeOf(const Table& table);
  Status Reserve(const TableRef& ref, const Sequence& sequence, std::uint64_t count);

  Journal& journal_;
  const Settings& settings_;
  std::mutex mutex_;
  std::map<TableId, Range> ranges_;
  std::size_t prune_at_ = 0;
};

}  // namespace coldbase::db
