#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

// Makes a row of SQL values ready to commit. A commit cannot be taken back, so whatever HBase would
// refuse afterwards is refused here. The design and the schema must outlive it.
class RowFinisher {
 public:
  RowFinisher(const Design& design, const format::Schema& schema)
      : design_(design), schema_(schema), texts_(design.slots.size()) {}

  // Fills the slots that follow from the others. They borrow from this object, until the next call.
  Status Finish(std::span<format::Value> row);
  // Only those that the key is made of.
  Status FinishKey(std::span<format::Value> row);

 private:
  // Gives how many cells the slot makes.
  Result<std::size_t> Measure(std::size_t place, std::span<format::Value> row);
  Status CountCell(const Slot& slot, std::size_t bytes);

  const Design& design_;
  const format::Schema& schema_;
  std::vector<std::string> texts_;  // By slot.
  std::size_t key_bytes_ = 0;
  std::size_t row_bytes_ = 0;
};

// The same limits, for an entry of a secondary index.
Status CheckIndexEntry(const format::Schema& schema, format::Row entry);

}  // namespace coldbase::cells
