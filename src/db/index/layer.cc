#include "db/index/layer.h"

#include <algorithm>
#include <string>

#include "base/bytes.h"
#include "format/key.h"
#include "format/row.h"

namespace coldbase::db {

Status ForEachRow(std::string_view rows, const format::Schema& schema, const RowVisitor& visit) {
  std::vector<format::Value> row(schema.columns.size());
  for (ByteReader reader(rows); !reader.Finished();) {
    const std::string_view encoded = reader.Sized();
    if (!reader.ok()) return Fail(ErrorCode::kCorrupt, "its rows are cut short");
    CB_TRY(format::ReadRow(encoded, schema, row));
    visit(row, encoded);
  }
  return {};
}

Status AddRows(std::string_view rows, const format::Schema& schema, Layer& layer) {
  std::string key;
  CB_TRY(ForEachRow(rows, schema, [&](format::Row row, std::string_view encoded) {
    key.clear();
    format::AppendKey(key, schema, row);
    layer.memtable->Add(key, encoded);
  }));
  layer.memtable_entries = layer.memtable->size();
  layer.memory_bytes = layer.memtable->MemoryBytes();
  return {};
}

std::span<const Layer> FindLayers(const Layers& layers, std::span<const std::uint64_t> ids) {
  const auto found = std::ranges::search(layers, ids, {}, &Layer::id);
  if (found.empty() || found.back().open) return {};
  return {found.begin(), found.end()};
}

}  // namespace coldbase::db
