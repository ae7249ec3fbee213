#include "db/txn/row_ids.h"

#include <algorithm>

namespace coldbase::db {
namespace {

constexpr std::uint64_t kRangeSize = std::uint64_t{1} << 24;

}  // namespace

Result<std::uint64_t> RowIds::Take() {
  const Snapshot state = journal_.Current();
  std::unique_lock lock(mutex_);
  // Rows that were copied from another store may use any id below the floor, so skip the part of
  // the reserved range that lies below it.
  if (state) next_ = std::clamp(state->row_id_floor, next_, end_);
  while (next_ == end_) {
    lock.unlock();
    std::uint64_t first = 0;
    const auto reserve = [&](const Catalog& catalog) -> Result<Operations> {
      first = catalog.next_row_id;
      return Operations{ReserveRowIds{first + kRangeSize}};
    };
    CB_TRY(journal_.SubmitHarmless({reserve}, settings_.NewDeadline()));
    lock.lock();
    // Another thread may have reserved a range while the mutex was free. Use this range only if the
    // current range is used up and the ids would still ascend.
    if (next_ == end_ && first >= end_) {
      next_ = first;
      end_ = first + kRangeSize;
    }
  }
  return next_++;
}

}  // namespace coldbase::db
