#include "engine/table/row_decoder.h"

namespace coldbase::engine {

void RowDecoder::Reset(const TableLayout& layout, std::uint32_t index) {
  layout_ = &layout;
  index_ = index;
  targets_.clear();
  blob_columns_.clear();
  columns_.clear();
  values_.resize(layout.definition.indexes[index].schema.columns.size());
}

void RowDecoder::Choose(std::uint32_t field) {
  const std::uint32_t column = layout_->indexes[index_].column_of_field[field];
  targets_.push_back({&layout_->fields[field], column});
  columns_.push_back(column);
  if (layout_->fields[field].borrows()) blob_columns_.push_back(column);
}

Status RowDecoder::Write(uchar* record) {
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

}  // namespace coldbase::engine
