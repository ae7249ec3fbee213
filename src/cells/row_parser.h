#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

// The cells that make up one entry of an index. It does not own their bytes.
struct EntryCells {
  std::string_view row_key;
  std::span<const hbase::Cell> cells;
  // In a mapped table, the entry's key in the primary index. It is empty in a native table, whose
  // row key already contains that key.
  std::string mapped_key;

  // Returns the newest timestamp among the cells.
  std::int64_t written_at() const;
};

// Whether the cell belongs to one of the table's columns.
bool IsMapped(const Design& design, const hbase::Cell& cell);

// Reads entries of the primary index out of HBase's rows. The design and the schema must outlive
// it.
class RowParser {
 public:
  RowParser(const Design& design, const format::Schema& schema);

  // Limits what is fetched from now on to these slots, where the design allows it. Until the first
  // call, every slot is fetched.
  void SetColumns(std::span<const std::uint32_t> slots);
  bool FetchesAll(std::span<const std::uint32_t> slots) const;
  // The families and qualifiers to ask HBase for.
  const hbase::Selection& selection() const { return selection_; }

  // Appends the entries that a row holds, in key order.
  void AppendEntries(const hbase::Row& row, std::vector<EntryCells>& entries) const;
  // Fills in `slots` of `row`, and possibly other slots. The values point into the entry's cells
  // and into this object.
  Status Read(const EntryCells& entry, std::span<const std::uint32_t> slots,
              std::span<format::Value> row);

 private:
  void BuildSelection();
  void ReadCells(const EntryCells& entry, std::span<format::Value> row) const;
  Status ReadMapped(const EntryCells& entry, std::uint32_t index, std::span<format::Value> row);

  const Design& design_;
  const format::Schema& schema_;
  std::vector<bool> wanted_;
  // The wanted slots that are one cell each, in HBase's order.
  std::vector<std::uint32_t> fetched_;
  hbase::Selection selection_;
  std::vector<std::string> texts_;  // By slot.
  std::string key_scratch_;
};

}  // namespace coldbase::cells
