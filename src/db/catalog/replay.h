#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/catalog/operation.h"

namespace coldbase::db {

// Moves `catalog` on by one entry. The writer has checked the entry against this very state, so one
// that does not fit is kCorrupt, and the catalog must then be thrown away.
Status Replay(const JournalEntry& entry, Catalog& catalog);

// Visits each row of an IndexChanges::rows, decoded and as stored.
using RowVisitor = std::function<void(format::Row row, std::string_view encoded)>;
Status ForEachRow(std::string_view rows, const format::Schema& schema, const RowVisitor& visit);

// Adds such rows to a layer's memory table, and makes the layer show them.
Status AddRows(std::string_view rows, const format::Schema& schema, Layer& layer);

// The layers with these ids, if they are adjacent, in this order and not open. Otherwise empty.
std::span<const Layer> FindLayers(const Layers& layers, std::span<const std::uint64_t> ids);

}  // namespace coldbase::db
