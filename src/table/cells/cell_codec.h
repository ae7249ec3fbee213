#pragma once

#include <memory>
#include <optional>
#include <string>

#include "table/cells/cell_format.h"
#include "table/codec/field_codec.h"

namespace coldbase::table {

// Converts one SQL column of a CELLS table between the server's record buffer and its cell. Like a
// FieldCodec, it serves every thread. Each thread passes its own Host.
class CellCodec {
 public:
  static Result<CellCodec> For(const TableSpec& spec, std::uint32_t field, const cells::Slot& slot,
                               bool mapped);

  // The value borrows from the record, its blob or `scratch`. Returns nullopt if no cell can hold
  // the value.
  std::optional<format::Value> Read(Host& host, const Byte* record, std::string& scratch) const;
  // A blob in the record borrows from `scratch`. Returns false if the column cannot hold the cell.
  bool Write(const format::Value& cell, Host& host, Byte* record, std::string& scratch) const;

 private:
  CellCodec(const TableSpec& spec, std::uint32_t field,
            std::shared_ptr<const CellFormat> cell_format)
      : stored_(spec, field),
        format_(std::move(cell_format)),
        field_(field),
        compressed_(spec.column(field).compressed) {}

  FieldCodec stored_;
  std::shared_ptr<const CellFormat>
      format_;  // Null for a plugin type, whose text the server makes.
  std::uint32_t field_;
  bool compressed_;
};

}  // namespace coldbase::table
