#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "db/index/memtable.h"
#include "db/run/run.h"
#include "format/schema.h"

namespace coldbase::db {

// A fixed set of an index's entries: a run, or the first `memtable_entries` entries of a memtable.
struct Layer {
  std::uint64_t id = 0;  // The same on every server. Zero for a transaction's own layers.
  std::shared_ptr<const Run> run;
  std::shared_ptr<MemTable> memtable;
  std::size_t memtable_entries = 0;
  std::size_t memory_bytes = 0;
  bool open = false;  // The memtable is not sealed, so later commits add to it.
  // If the table's rows are written to a base table that exists, this is the HBase timestamp of the
  // layer's commit. Otherwise it is zero.
  std::uint64_t timestamp = 0;

  std::uint64_t entries() const { return run ? run->entries : memtable_entries; }
  // Returns false only if no key begins with `prefix`.
  bool MayContain(std::string_view prefix) const {
    return run ? RangeMayContain(run->first_key, run->last_key, prefix)
               : memtable->MayContain(prefix);
  }
};

// A stack of layers, with the oldest first. If two layers hold the same key, the newer layer wins.
using Layers = std::vector<Layer>;

// Visits each of the rows that MemTable::AppendNewestRows appended, decoded and as stored.
using RowVisitor = std::function<void(format::Row row, std::string_view encoded)>;
Status ForEachRow(std::string_view rows, const format::Schema& schema, const RowVisitor& visit);

// Adds `rows`, as MemTable::AppendNewestRows encodes them, to the layer's memtable, and extends the
// layer to include them.
Status AddRows(std::string_view rows, const format::Schema& schema, Layer& layer);

// Returns the layers with these ids if they are adjacent, in this order and not open. Otherwise
// returns an empty span.
std::span<const Layer> FindLayers(const Layers& layers, std::span<const std::uint64_t> ids);

}  // namespace coldbase::db
