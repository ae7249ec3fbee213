#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"
#include "table/schema/table_spec.h"

namespace coldbase::table {

// One SQL type, between the values of its FieldCodec and the bytes of a cell. See docs/cells.md.
// Neither is NULL. A result borrows from the argument or from `scratch`, which starts empty, and is
// nullopt if the other side cannot hold it exactly. Thread-safe.
class CellFormat {
 public:
  virtual ~CellFormat() = default;

  virtual std::optional<std::string_view> ToCell(const format::Value& value,
                                                 std::string& scratch) const = 0;
  virtual std::optional<format::Value> FromCell(std::string_view cell,
                                                std::string& scratch) const = 0;
};

// Each returns null for a column of another kind. `mapped` asks for the forms that Hive reads.
std::unique_ptr<CellFormat> NewNumberCell(const Column& column, const cells::Slot& slot,
                                          bool mapped);
std::unique_ptr<CellFormat> NewTemporalCell(const Column& column, const cells::Slot& slot,
                                            std::uint32_t last_timestamp_s);
std::unique_ptr<CellFormat> NewStringCell(const Column& column,
                                          std::shared_ptr<const Charset> charset,
                                          const cells::Slot& slot, bool mapped);

// How many bytes the column's binary form takes. Zero if it has none.
std::uint32_t BinaryWidth(const Column& column);

}  // namespace coldbase::table
