#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"

namespace coldbase::cells {

// Completes a row before it is written. It fills in the slots that are derived from SQL columns,
// such as the row key and the marker cell, and checks the row against HBase's limits. HBase
// receives a row only after the commit, which cannot be undone, so anything that HBase would refuse
// must be refused here. The design and the schema must outlive this object.
class RowValidator {
 public:
  RowValidator(const Design& design, const format::Schema& schema)
      : design_(design), schema_(schema), texts_(design.slots.size()) {}

  // Fills in the slots that are derived from the others. Their values borrow from this object until
  // the next call.
  Status Finish(std::span<format::Value> row);
  // Like Finish, but only for the slots that make up the key.
  Status FinishKey(std::span<format::Value> row);

 private:
  // Checks the sizes of the slot's cells, and returns how many cells it makes.
  Result<std::size_t> CheckSlot(std::size_t index, std::span<format::Value> row);
  Status AddCellSize(const Slot& slot, std::size_t bytes);

  const Design& design_;
  const format::Schema& schema_;
  std::vector<std::string> texts_;  // By slot.
  std::size_t key_bytes_ = 0;
  std::size_t row_bytes_ = 0;
};

// Checks an entry of a secondary index against the same limits.
Status CheckIndexEntry(const format::Schema& schema, format::Row entry);

}  // namespace coldbase::cells
