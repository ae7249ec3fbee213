#include "hbase/sync_barrier.h"

#include <algorithm>

#include "hbase/cell_block.h"

namespace coldbase::hbase {
namespace {

// This is well below the log's 64 KiB buffer, to leave room for the entry's header. It is above the
// size of any marker, so a marker never needs a barrier itself.
constexpr std::size_t kBarrierFromBytes = std::size_t{48} << 10;

// The server turns a row delete into one cell for each family, and we do not know their number.
constexpr std::size_t kAssumedFamilies = 8;
constexpr std::size_t kBytesPerFamilyDelete = 48;

}  // namespace

std::size_t BytesToSync(const Mutation& mutation, Durability durability) {
  if (durability != Durability::kSynced) return 0;
  if (mutation.kind != Mutation::Kind::kDeleteRow) return CellBlockBytes(mutation);
  // A marker needs a family, and a row delete names none. So a single row delete must always count
  // as too small to need a barrier.
  return std::min(kAssumedFamilies * (mutation.row.size() + kBytesPerFamilyDelete),
                  kBarrierFromBytes - 1);
}

bool NeedsSyncBarrier(std::size_t log_bytes) { return log_bytes >= kBarrierFromBytes; }

Mutation SyncMarker(const Mutation& large) {
  return {.kind = Mutation::Kind::kDeleteColumns,
          .row = large.row,
          .cells = {{.family = large.cells.front().family,
                     .qualifier = "coldbase.sync",
                     .timestamp = 0,
                     .kind = Cell::Kind::kDeleteVersion}}};
}

}  // namespace coldbase::hbase
