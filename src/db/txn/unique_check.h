#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "db/base_table/base_tables.h"
#include "db/txn/index_writes.h"

namespace coldbase::db {

// Checks one table's new entries for duplicate keys. Each search returns a cursor on a conflicting
// entry, or null if there is none. The caller has locked the keys, so the newest state includes
// every commit of this server that touched them.
class UniqueCheck {
 public:
  using CursorPtr = std::unique_ptr<IndexCursor>;

  UniqueCheck(BlockReader& reader, const BaseTables& base_tables)
      : reader_(reader), base_tables_(base_tables) {}

  // Looks for `unique_key` among the committed entries and in `own`, which holds the transaction's
  // changes to the index. With `may_defer`, a long load stops doing lookups: Find calls
  // BeginUnchecked on `own` and returns null, and FindAmongUnchecked must be called later.
  Result<CursorPtr> Find(const std::shared_ptr<const Table>& table, std::uint32_t index,
                         IndexWrites& own, std::string_view unique_key, bool may_defer);
  // Checks the unchecked entries in one ordered pass. The returned cursor is on the new entry.
  Result<CursorPtr> FindAmongUnchecked(const Table& table, std::uint32_t index, IndexWrites& own);
  void EndLoad() {
    lookups_ = 0;
    gaps_.clear();
  }

 private:
  // A range of keys that one version of a table is known to lack. It saves a request to the base
  // table for each of a series of ascending keys.
  struct Gap {
    std::shared_ptr<const Table> table;
    std::string from;
    std::string to;  // Empty for no bound.

    // In a secondary index `to` is a unique key followed by a primary key, so a `key` that is a
    // prefix of `to` exists, and is not in the gap.
    bool Covers(const Table& now, std::string_view key) const {
      return table.get() == &now && key >= from &&
             (to.empty() || (key < to && !to.starts_with(key)));
    }
  };

  Status FindGap(const std::shared_ptr<const Table>& table, std::uint32_t index,
                 std::string_view key);

  BlockReader& reader_;
  const BaseTables& base_tables_;
  std::uint64_t lookups_ = 0;  // How many the current load has made.
  std::vector<Gap> gaps_;      // By index.
};

}  // namespace coldbase::db
