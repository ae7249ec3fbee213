#pragma once

#include <memory>

#include "db/base_table/applied_timestamps.h"
#include "db/base_table/base_table.h"
#include "db/index/index_cursor.h"

namespace coldbase::db {

// One server's view of the base tables: how to reach them, and which commits it knows them to
// have. Thread-safe.
class BaseTables {
 public:
  // `store` is null where there is no cluster, as on the embedded store. A table that needs a base
  // table then stays in its layers, which is how a backup file holds one.
  BaseTables(std::unique_ptr<BaseStore> store, BlockReader& reader)
      : store_(std::move(store)), reader_(reader) {}

  bool available() const { return store_ != nullptr; }
  // Both fail with kUnsupported unless available().
  Result<BaseStore*> store() const;
  Result<std::shared_ptr<const BaseTable>> Open(const Table& table) const;

  AppliedTimestamps& applied() { return applied_; }
  // The layers of an index, without those that its base table is known to have.
  Layers UnappliedLayers(const Table& table, std::uint32_t index) const;
  // A cursor on an index as it has been committed, with the layers `own` above it. The table need
  // not have a base table.
  Result<std::unique_ptr<IndexCursor>> OpenIndex(const Table& table, std::uint32_t index,
                                                 const Layers& own,
                                                 Caching caching = Caching::kUse) const;

 private:
  const std::unique_ptr<BaseStore> store_;
  BlockReader& reader_;
  AppliedTimestamps applied_;
};

}  // namespace coldbase::db
