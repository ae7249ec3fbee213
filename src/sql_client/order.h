#pragma once

#include <span>
#include <string>
#include <vector>

#include "sql_client/schema.h"

namespace coldbase::sql {

// A sort order of a table's rows, with conditions for keyset pagination that an index can serve. A
// position is the exact text (see values.h) of the order's columns.
class Order {
 public:
  // The parts must name columns of the table.
  Order(const Table& table, const std::vector<KeyPart>& parts);

  const Columns& columns() const { return columns_; }
  Order Reversed() const;
  // Returns the order by the first column alone.
  Order Leading() const;

  // The position of a row that has these columns.
  Record PositionOf(Row row, const Columns& row_columns) const;

  std::string OrderBy() const;
  std::string After(const Record& position) const;
  // The condition for the rows up to and including `position`.
  std::string Through(const Record& position) const;
  // The condition for the rows at these positions. There must be at least one, and none may contain
  // NULL.
  std::string OneOf(std::span<const Record> positions) const;
  // As "(`a`, `b`) = (1, 'x')", for a message.
  std::string Shown(const Record& position) const;

 private:
  std::string Beyond(const Record& position, bool inclusive) const;
  std::string Tuple(const Record& position, bool labels) const;

  Columns columns_;
  std::vector<bool> descending_;
};

}  // namespace coldbase::sql
