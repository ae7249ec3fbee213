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

  // The first of `count` consecutive values of the sequence. When that has run out, one above
  // `most`; when it runs out on the way, only the values up to `most` count.
  Result<std::uint64_t> Take(const TableRef& ref, const Sequence& sequence, std::uint64_t count);
  // For a caller that picks values by itself: the least that it may pick, with room for `count`.
  Result<std::uint64_t> Offer(const TableRef& ref, std::uint64_t least, const Sequence& sequence,
                              std::uint64_t count);
  // Makes a value that was picked so this server's. kConflict if it may be another's.
  Status Claim(const TableRef& ref, std::uint64_t value);
  // Somebody stored `next - 1` by hand.
  void Raise(TableId table, std::uint64_t emptied_at, std::uint64_t next);
  // Durably makes every later value at least `next`.
  Status Advance(const Table& table, std::uint64_t next);
  // The least value that Take may give.
  std::uint64_t Peek(const Table& table);

  // For a clean stop: hands back what was reserved and not used, so that a restart leaves no gap.
  Status ReleaseUnused(Deadline deadline);

 private:
  struct Range {
    std::uint64_t emptied_at = 0;
    std::uint64_t next = 1;
    std::uint64_t end = 0;  // Of this server's reservation.
    // The last few stretches of values that were reserved here, as [first, end).
    std::vector<std::pair<std::uint64_t, std::uint64_t>> owned;
    std::uint64_t spare = 0;  // How far beyond the need the next reservation reaches.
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
