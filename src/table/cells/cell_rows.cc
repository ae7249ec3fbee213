#include "table/cells/cell_rows.h"

#include <fmt/core.h>

#include "cells/row_key.h"
#include "cells/row_validator.h"
#include "format/key.h"

namespace coldbase::table {
namespace {

class CellEncoder final : public RowEncoder {
 public:
  CellEncoder(const RowMapping& mapping, const CellSchema& cells, Host& host)
      : RowEncoder(mapping),
        cells_(cells),
        host_(host),
        validator_(cells.design, mapping.definition.indexes.front().schema) {
    for (std::uint32_t field = 0; field < mapping.fields.size(); ++field) {
      if (auto targets = TargetsOf(field); !targets.empty())
        fields_.push_back({field, std::move(targets)});
    }
  }

  Result<std::string> EncodePrimaryKey(const Byte* record, std::uint64_t row_id) override {
    if (!cells_.design.mapped()) return RowEncoder::EncodePrimaryKey(record, row_id);
    std::vector<format::Value>& row = entry(0);
    std::ranges::fill(row, format::Value::Null());
    Status encoded;
    for (EncodedField& field : fields_) {
      if (encoded && cells_.in_mapped_key[field.number]) encoded = EncodeField(field, record);
    }
    if (encoded) encoded = validator_.FinishKey(row);
    std::string key;
    if (encoded) format::AppendKey(key, mapping().definition.indexes.front().schema, row);
    // Encode shares this buffer, and expects the columns that it does not set to be empty instead
    // of NULL. So reset the buffer, even after a failure.
    std::ranges::fill(row, format::Value());
    CB_TRY(encoded);
    return key;
  }

 private:
  struct EncodedField {
    std::uint32_t number = 0;
    std::vector<format::Value*> targets;
    std::string scratch;
  };

  Status EncodeField(EncodedField& field, const Byte* record) {
    const std::optional<format::Value> cell =
        cells_.codecs[field.number].Read(host_, record, field.scratch);
    if (!cell) {
      return cells::Invalid(
          fmt::format("the value in column `{}` has no form in HBase: text must be valid, and a "
                      "timestamp from 1970 on",
                      mapping().spec->column(field.number).name));
    }
    for (format::Value* target : field.targets) *target = *cell;
    return {};
  }

  Status EncodeFields(const Byte* record) override {
    for (EncodedField& field : fields_) CB_TRY(EncodeField(field, record));
    CB_TRY(validator_.Finish(entry(0)));
    const std::vector<db::IndexDefinition>& indexes = mapping().definition.indexes;
    for (std::size_t index = 1; index < indexes.size(); ++index) {
      CB_TRY(cells::CheckIndexEntry(indexes[index].schema, entry(index)));
    }
    return {};
  }

  const CellSchema& cells_;
  Host& host_;
  cells::RowValidator validator_;
  std::vector<EncodedField> fields_;
};

class CellDecoder final : public RowDecoder {
 public:
  CellDecoder(const RowMapping& mapping, const CellSchema& cells, Host& host)
      : RowDecoder(mapping), spec_(*mapping.spec), cells_(cells), host_(host) {}

  Status Write(Byte* record) override {
    for (const Target& target : targets()) {
      const CellCodec& codec = cells_.codecs[target.field];
      const format::Value& cell = values()[target.column];
      if (!codec.Write(cell, host_, record, BlobOf(target.field))) [[unlikely]] {
        return RejectCell(target, cell.null
                                      ? "which is NOT NULL; put the cell, or let the column be NULL"
                                      : "which does not fit; correct the cell, or the column's "
                                        "type or format (#s or #b)");
      }
      // An update finds a mapped row again by encoding its key, which must give the same bytes.
      if (cells_.in_mapped_key[target.field] && codec.Read(host_, record, scratch_) != cell)
          [[unlikely]] {
        return RejectCell(target, "which would be written otherwise; map it as a binary string");
      }
    }
    return {};
  }

 private:
  Failure RejectCell(const Target& target, std::string_view why) const {
    std::string_view entry_key = key();
    std::string row_key;
    if (cells_.design.mapped()) {
      row_key = cells::TakeEscapedPart(entry_key);
    } else {
      cells::AppendNativeRowKey(row_key, cells_.design, entry_key);
    }
    const format::Value& cell = values()[target.column];
    return cells::Invalid(fmt::format("row {} has {} for column `{}`, {}", cells::Quoted(row_key),
                                      cell.null ? "no cell" : cells::Quoted(cell.bytes),
                                      spec_.column(target.field).name, why));
  }

  const TableSpec& spec_;
  const CellSchema& cells_;
  Host& host_;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<RowEncoder> NewCellEncoder(const RowMapping& mapping, const CellSchema& cells,
                                           Host& host) {
  return std::make_unique<CellEncoder>(mapping, cells, host);
}

std::unique_ptr<RowDecoder> NewCellDecoder(const RowMapping& mapping, const CellSchema& cells,
                                           Host& host) {
  return std::make_unique<CellDecoder>(mapping, cells, host);
}

}  // namespace coldbase::table
