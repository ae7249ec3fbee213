#include "table/layout/row_decoder.h"

namespace coldbase::table {

void RowDecoder::Reset(std::uint32_t index) {
  index_ = index;
  targets_.clear();
  columns_.clear();
  values_.resize(mapping_.definition.indexes[index].schema.columns.size());
}

void RowDecoder::AddField(std::uint32_t field) {
  const std::uint32_t column = mapping_.indexes[index_].column_of_field[field];
  targets_.push_back({&mapping_.fields[field], column, field});
  columns_.push_back(column);
}

}  // namespace coldbase::table
