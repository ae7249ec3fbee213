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

// This byte never occurs in UTF-8. It starts a cell whose value has no exact text form, and the
// rest of the cell is the value as the column stores it.
inline constexpr char kVerbatim = '\xFF';

// Converts one SQL type between the values of its FieldCodec and the bytes of a cell. See
// docs/cells.md. The argument is never NULL. A result borrows from the argument or from `scratch`,
// which must start empty. It is nullopt if the other form cannot hold the value exactly.
// Thread-safe.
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

// Returns the size of the column's binary form, or zero if it has none.
std::uint32_t BinaryWidth(const Column& column);

}  // namespace coldbase::table
