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
  std::string mapped_key;  // The entry's key, if that is not a part of the row key.

  std::int64_t written_at() const;
};

// Whether the cell belongs to one of the table's columns.
bool IsMapped(const Design& design, const hbase::Cell& cell);

// Reads entries of the primary index out of HBase's rows. The design and the schema must outlive
// it.
class RowParser {
 public:
  RowParser(const Design& design, const format::Schema& schema);

  // Says that only these slots are needed from now on. At first all are.
  void SetColumns(std::span<const std::uint32_t> slots);
  bool FetchesAll(std::span<const std::uint32_t> slots) const;
  // The families and qualifiers to ask HBase for.
  const hbase::Selection& selection() const { return selection_; }

  // Appends the entries that a row holds, in key order.
  void AppendEntries(const hbase::Row& row, std::vector<EntryCells>& entries) const;
  // Sets at least these slots of `row`. They borrow from the cells and from this object.
  Status Read(const EntryCells& entry, std::span<const std::uint32_t> slots,
              std::span<format::Value> row);

 private:
  void BuildSelection();
  void ReadCells(const EntryCells& entry, std::span<format::Value> row) const;
  Status ReadMapped(const EntryCells& entry, std::uint32_t place, std::span<format::Value> row);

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
