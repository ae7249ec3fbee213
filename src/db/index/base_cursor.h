#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "db/run/cursor.h"

namespace coldbase::db {

// What lies under all layers of a CELLS table's index: an HBase table. It has no deletions and is
// no snapshot. Every entry costs, so it has to be told what is wanted.
class BaseCursor : public Cursor {
 public:
  // For the next seek: it ends outside `low <= key < high`. An empty `high` is no bound.
  virtual void SetBounds(std::string_view low, std::string_view high) = 0;
  // To the entry with this whole key, and no further.
  virtual Status Find(std::string_view key) = 0;
  // The columns that Read will be asked for. Asking for another works, slowly.
  virtual void SetColumns(std::span<const std::uint32_t> columns) = 0;

  // Fetches together the entries that Find is about to be asked for.
  virtual Status PrefetchRows(std::span<const std::string> keys) = 0;
  // Visits up to `count` entries of a secondary index that are next, and already here.
  virtual Status PeekAhead(std::size_t count, const std::function<void(format::Row)>& visit) = 0;

  // The newest timestamp among the entry's cells.
  virtual std::int64_t written_at() const = 0;
};

}  // namespace coldbase::db
