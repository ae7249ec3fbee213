#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "cells/design.h"
#include "format/schema.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// One SQL type, between the values of its FieldCodec and the bytes of a cell. See docs/cells.md.
// Neither is NULL. A result borrows from the argument or from `scratch`, which starts empty, and is
// nullopt if the other side cannot hold it exactly. Thread-safe.
class CellForm {
 public:
  virtual ~CellForm() = default;

  virtual std::optional<std::string_view> ToCell(const format::Value& value,
                                                 std::string& scratch) const = 0;
  virtual std::optional<format::Value> FromCell(std::string_view cell,
                                                std::string& scratch) const = 0;
};

// Each is null for a field of another kind. `mapped` asks for Hive's spellings.
std::unique_ptr<CellForm> NumberForm(const Field& field, const cells::Slot& slot, bool mapped);
std::unique_ptr<CellForm> TemporalForm(const Field& field, const cells::Slot& slot);
std::unique_ptr<CellForm> StringForm(const Field& field, const cells::Slot& slot, bool mapped);

// Of the field's binary form, or zero if it has none.
std::uint32_t BinaryWidth(const Field& field);

}  // namespace coldbase::mariadb
