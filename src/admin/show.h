// `coldbase store show`: a table's columns and first rows, read with no SQL server.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "admin/access.h"
#include "table/schema/logical_schema.h"

namespace coldbase::admin {

struct ShowRequest {
  // The rows are held in memory, so that the output can be aligned.
  static constexpr std::size_t kMaxLimit = 10'000;

  std::string table;  // As `coldbase store list` prints it.
  std::size_t limit = 10;
};

struct TableSample {
  std::vector<table::Column> columns;  // Virtual columns are left out, since they are not stored.
  // In primary key order, one partition after another. Values are as in table/row_text.h.
  std::vector<std::vector<std::optional<std::string>>> rows;
};

Result<TableSample> ShowTable(const Address& address, const ShowRequest& request);

}  // namespace coldbase::admin
