#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "db/run/cursor.h"

namespace coldbase::db {

// A cursor on the base table that lies below all layers of an index (base_table/base_table.h). It
// has no tombstones and no snapshot. Every entry comes over the network, so the caller should say
// which keys and columns it needs.
class BaseCursor : public Cursor {
 public:
  // Limits the scan that the next seek starts to `low <= key < high`. An empty `high` is no bound.
  virtual void SetBounds(std::string_view low, std::string_view high) = 0;
  // Moves to the entry with exactly this key, without starting a scan.
  virtual Status Find(std::string_view key) = 0;

  // Fetches, in one batch, the entries that Find is about to be asked for.
  virtual Status PrefetchRows(std::span<const std::string> keys) = 0;
  // Visits up to `count` of the next entries of a secondary index, as far as they have already been
  // fetched. The cursor does not move.
  virtual Status PeekAhead(std::size_t count, const std::function<void(format::Row)>& visit) = 0;

  // Returns the timestamp of the newest write to the entry.
  virtual std::int64_t written_at() const = 0;
};

}  // namespace coldbase::db
