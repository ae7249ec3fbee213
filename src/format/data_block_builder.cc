#include "format/data_block_builder.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "format/compression.h"
#include "format/key.h"
#include "format/repeats.h"

namespace coldbase::format {
namespace {

constexpr std::size_t kFullBytes = std::size_t{1280} << 10;
// A block's target size grows by this much for each column. Otherwise a very wide table would have
// too few rows in a block to pay for the column headers and the zone map.
constexpr std::size_t kFullBytesPerColumn = 1024;
// The bytes charged for a null or an empty string, which also take memory in the builder.
constexpr std::size_t kMinValueBytes = 4;
// A separate column costs about this much in the store, so a smaller one stays in the head.
constexpr std::size_t kMaxBytesInHead = 64;
// Every read fetches the head, so its keys must stay small beside the columns.
constexpr std::size_t kMaxKeyIndexBytes = 8 << 10;

}  // namespace

DataBlockBuilder::DataBlockBuilder(const Schema& schema, std::size_t page_bytes)
    : schema_(&schema),
      page_bytes_(page_bytes),
      full_bytes_(std::max(kFullBytes, schema.columns.size() * kFullBytesPerColumn)) {
  columns_.reserve(schema.columns.size());
  for (const Column& column : schema.columns) {
    columns_.emplace_back(column.kind);
    const std::size_t width = column.kind == ColumnKind::kInteger ? column.width : 0;
    fixed_row_bytes_ += std::max(width, kMinValueBytes);
  }
}

void DataBlockBuilder::BeginChange() {
  if (changing_) throw std::logic_error("a data block was left half built by an earlier failure");
  changing_ = true;
}

void DataBlockBuilder::Add(Row row, bool deleted) {
  BeginChange();
  if (rows_ == kMaxValues) throw std::length_error("more rows than a data block can hold");
  std::size_t bytes = fixed_row_bytes_;
  const Value* value = row.data();
  for (ColumnBuilder& column : columns_) {
    column.Add(*value, rows_);
    bytes += value->bytes.size();
    ++value;
  }
  if (deleted) tombstones_.Insert(rows_);
  bytes_ += bytes;
  ++rows_;
  changing_ = false;
}

std::string DataBlockBuilder::KeyAt(std::size_t row) const {
  std::string key;
  for (std::size_t part = 0; part < schema_->key.size(); ++part) {
    AppendKeyPart(key, *schema_, part, columns_[schema_->key[part].column].At(row));
  }
  return key;
}

// The index has a key for each page of the widest key column, so that a seek decodes one page of
// each.
void DataBlockBuilder::AppendKeyIndex(std::string& out) const {
  std::size_t interval = kMaxValues;
  for (const KeyPart& part : schema_->key) {
    interval = std::min(interval, columns_[part.column].RowsPerPage(rows_, page_bytes_));
  }
  for (;; interval *= 2) {
    std::string keys;
    for (std::size_t row = interval; row < rows_; row += interval) AppendSized(keys, KeyAt(row));
    if (keys.size() > kMaxKeyIndexBytes) continue;
    AppendFixed(out, std::countr_zero(interval), 1);
    out.append(keys);
    return;
  }
}

EncodedBlock DataBlockBuilder::Finish(ZoneMap& zone_map) {
  BeginChange();
  zone_map = {KeyAt(0), KeyAt(rows_ - 1), rows_, tombstones_.Count()};
  zone_map.ranges.reserve(columns_.size());

  const bool whole = bytes_ <= page_bytes_;
  EncodedBlock block{.kind = whole ? Kind::kDataBlock : Kind::kBlockHead};
  std::string& head = block.payload;
  AppendVarint(head, rows_);
  tombstones_.AppendTo(head, rows_);
  if (!whole) AppendKeyIndex(head);
  AppendVarint(head, columns_.size());
  for (std::uint32_t number = 0; number < columns_.size(); ++number) {
    ColumnBuilder& column = columns_[number];
    zone_map.ranges.push_back(column.Range(tombstones_, rows_));
    std::string payload;
    column.AppendTo(payload, rows_, whole ? SIZE_MAX : page_bytes_);
    column.Clear();
    if (whole || payload.size() <= kMaxBytesInHead) {
      AppendSized(head, payload);
    } else {
      AppendVarint(head, 0);
      AppendVarint(head, payload.size());
      block.columns.push_back({number, std::move(payload)});
    }
  }

  tombstones_ = {};
  rows_ = 0;
  bytes_ = 0;
  changing_ = false;
  return block;
}

}  // namespace coldbase::format
