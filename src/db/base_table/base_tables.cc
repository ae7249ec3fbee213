#include "db/base_table/base_tables.h"

#include <algorithm>

namespace coldbase::db {

Result<BaseStore*> BaseTables::store() const {
  if (store_) return store_.get();
  return Fail(ErrorCode::kUnsupported, "the table's rows are in HBase, and this store is not");
}

Result<std::shared_ptr<const BaseTable>> BaseTables::Open(const Table& table) const {
  CB_ASSIGN(BaseStore * cluster, store());
  return cluster->Open(table.definition);
}

Layers BaseTables::UnappliedLayers(const Table& table, std::uint32_t index) const {
  const Layers& layers = table.indexes[index];
  if (!table.built) return layers;
  return {std::ranges::upper_bound(layers, applied_.Of(table.id), {}, &Layer::timestamp),
          layers.end()};
}

Result<std::unique_ptr<IndexCursor>> BaseTables::OpenIndex(const Table& table, std::uint32_t index,
                                                           const Layers& own,
                                                           Caching caching) const {
  Layers layers = UnappliedLayers(table, index);
  layers.insert(layers.end(), own.begin(), own.end());
  auto cursor = std::make_unique<IndexCursor>(reader_, table.SchemaOf(index), layers,
                                              Tombstones::kSkip, caching);
  if (table.built) {
    CB_ASSIGN(const auto base, Open(table));
    cursor->SetBase(base->NewCursor(index));
  }
  return cursor;
}

}  // namespace coldbase::db
