#include "mariadb/table/row_decoder.h"

#include <fmt/format.h>

#include "cells/options.h"
#include "cells/row_key.h"

namespace coldbase::mariadb {

void RowDecoder::Reset(std::uint32_t index) {
  index_ = index;
  targets_.clear();
  blob_columns_.clear();
  columns_.clear();
  values_.resize(layout_.definition.indexes[index].schema.columns.size());
}

void RowDecoder::Choose(std::uint32_t field) {
  const std::uint32_t column = layout_.indexes[index_].column_of_field[field];
  targets_.push_back({&layout_.fields[field], column, field});
  columns_.push_back(column);
  if (layout_.fields[field].borrows()) blob_columns_.push_back(column);
}

Failure RowDecoder::Misfit(std::uint32_t field, std::string_view why) const {
  std::string_view key = cursor_->key();
  std::string row_key;
  if (layout_.mapped()) {
    row_key = cells::TakeEscapedPart(key);
  } else {
    cells::AppendSalted(row_key, *layout_.design(), key);
  }
  const format::Value& cell = values_[layout_.indexes[index_].column_of_field[field]];
  return cells::Invalid(fmt::format("row {} has {} for column `{}`, {}", cells::Quoted(row_key),
                                    cell.null ? "no cell" : cells::Quoted(cell.bytes),
                                    table_.field[field]->field_name.str, why));
}

Status RowDecoder::WriteCells(uchar* record) {
  if (blobs_.size() < layout_.fields.size()) blobs_.resize(layout_.fields.size());
  for (const Target& target : targets_) {
    const CellCodec& codec = layout_.cells[target.field];
    const format::Value& cell = values_[target.column];
    if (!codec.Write(cell, table_, record, blobs_[target.field])) [[unlikely]] {
      return Misfit(
          target.field,
          cell.null
              ? "which is NOT NULL; put the cell, or let the column be NULL"
              : "which does not fit; correct the cell, or the column's type or format (#s or #b)");
    }
    // Its own values must lead back to the row.
    if (layout_.IsInMappedKey(target.field) && codec.Read(table_, record, respelled_) != cell)
        [[unlikely]] {
      return Misfit(target.field, "which would be written otherwise; map it as a binary string");
    }
  }
  return {};
}

Status RowDecoder::Write(uchar* record) {
  if (!layout_.cells.empty()) return WriteCells(record);
  if (blobs_.size() < blob_columns_.size()) blobs_.resize(blob_columns_.size());
  for (std::size_t i = 0; i < blob_columns_.size(); ++i) {
    std::string_view& bytes = values_[blob_columns_[i]].bytes;
    bytes = blobs_[i].assign(bytes);
  }
  for (const Target& target : targets_) {
    if (!target.codec->Write(values_[target.column], record)) [[unlikely]] {
      return Fail(ErrorCode::kCorrupt, "a stored value does not fit its column");
    }
  }
  return {};
}

}  // namespace coldbase::mariadb
