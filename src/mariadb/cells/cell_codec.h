#pragma once

#include <memory>
#include <optional>
#include <string>

#include "mariadb/cells/cell_form.h"
#include "mariadb/codec/field_codec.h"

namespace coldbase::mariadb {

// The field's value in that record, as a client would get it. Not for NULL.
std::string TextOf(Field& field, const uchar* record);

// Whether the type is one that only its Field can spell: UUID, INET4 or INET6.
bool IsAddress(const Field& field);

// One SQL column of a CELLS table, between the server's record buffer and its cell. Like a
// FieldCodec it serves every thread, each of which passes its own TABLE.
class CellCodec {
 public:
  static Result<CellCodec> For(const Field& field, const cells::Slot& slot, bool mapped);

  // The value borrows from the record, its blob or `scratch`. Nullopt if no cell can hold it.
  std::optional<format::Value> Read(const TABLE& table, const uchar* record,
                                    std::string& scratch) const;
  // A blob in the record borrows from `scratch`. False if the column cannot hold the cell.
  bool Write(const format::Value& cell, const TABLE& table, uchar* record,
             std::string& scratch) const;

 private:
  CellCodec(const Field& field, FieldCodec stored, std::shared_ptr<const CellForm> form)
      : stored_(std::move(stored)),
        form_(std::move(form)),
        field_(field.field_index),
        compressed_(field.compression_method() != nullptr) {}

  FieldCodec stored_;
  std::shared_ptr<const CellForm> form_;  // Null for an address.
  std::uint32_t field_;
  bool compressed_;
};

}  // namespace coldbase::mariadb
