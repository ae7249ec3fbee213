#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "db/base_table/base_tables.h"
#include "db/txn/index_writes.h"

namespace coldbase::db {

// Looks for the entries that new ones would repeat, in one table. Each call gives a cursor on such
// an entry, or null. The keys are locked by now, so the newest state has all that this server
// committed.
class UniqueCheck {
 public:
  using Holder = std::unique_ptr<IndexCursor>;

  UniqueCheck(BlockReader& reader, const BaseTables& base_tables)
      : reader_(reader), base_tables_(base_tables) {}

  // With `may_defer`, a long load stops looking, and marks `own` as unchecked.
  Result<Holder> Find(const std::shared_ptr<const Table>& table, std::uint32_t index,
                      IndexWrites& own, std::string_view unique_key, bool may_defer);
  // One ordered pass over the unchecked entries. The cursor is on one of those.
  Result<Holder> FindAmongUnchecked(const Table& table, std::uint32_t index, IndexWrites& own);
  void EndLoad() {
    lookups_ = 0;
    gaps_.clear();
  }

 private:
  // Keys that one version of a CELLS table is known to lack, which spares rising keys a Get each.
  struct Gap {
    std::shared_ptr<const Table> table;
    std::string from;
    std::string to;  // Empty for no bound.

    bool Holds(const Table& now, std::string_view key) const {
      return table.get() == &now && key >= from &&
             (to.empty() || (key < to && !to.starts_with(key)));
    }
  };

  Status FindGap(const std::shared_ptr<const Table>& table, std::uint32_t index,
                 std::string_view key);

  BlockReader& reader_;
  const BaseTables& base_tables_;
  std::uint64_t lookups_ = 0;  // Made by the current load.
  std::vector<Gap> gaps_;      // By index.
};

}  // namespace coldbase::db
