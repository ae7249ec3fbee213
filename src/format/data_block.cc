#include "format/data_block.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "format/compression.h"
#include "format/errors.h"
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

}  // namespace

DataBlockBuilder::DataBlockBuilder(const Schema& schema)
    : schema_(&schema),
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

std::string DataBlockBuilder::Finish(ZoneMap& zone_map) {
  BeginChange();
  zone_map = {.entries = rows_, .tombstones = tombstones_.Count()};
  for (std::size_t part = 0; part < schema_->key.size(); ++part) {
    const ColumnBuilder& column = columns_[schema_->key[part].column];
    AppendKeyPart(zone_map.first_key, *schema_, part, column.First());
    AppendKeyPart(zone_map.last_key, *schema_, part, column.Last(rows_));
  }
  zone_map.ranges.reserve(columns_.size());

  std::string payload;
  AppendVarint(payload, rows_);
  tombstones_.AppendTo(payload, rows_);
  AppendVarint(payload, columns_.size());
  for (ColumnBuilder& column : columns_) {
    zone_map.ranges.push_back(column.Range(tombstones_, rows_));
    const std::size_t start = payload.size();
    column.AppendTo(payload, rows_);
    InsertSize(payload, start);
    column.Clear();
  }

  tombstones_ = {};
  rows_ = 0;
  bytes_ = 0;
  changing_ = false;
  return payload;
}

Result<std::shared_ptr<const DataBlock>> DataBlock::Parse(std::shared_ptr<const std::string> owner,
                                                          std::string_view payload) {
  ByteReader reader(payload);
  auto block = std::make_shared<DataBlock>();
  block->rows_ = reader.Varint();
  if (block->rows_ == 0 || block->rows_ > kMaxValues) return Malformed("data block's row count");
  CB_ASSIGN(block->tombstones_, Bitmap::Read(reader, block->rows_));

  // Check the column count in a trial pass first, so that nothing is allocated for a corrupt count.
  const std::size_t columns = reader.Count();
  ByteReader trial = reader;
  for (std::size_t i = 0; i < columns && trial.ok(); ++i) {
    if (trial.Sized().empty()) trial.Reject();
  }
  if (columns == 0 || !trial.Finished()) return Malformed("data block");
  block->slots_ = std::vector<Slot>(columns);
  for (Slot& slot : block->slots_) slot.stored = reader.Sized();

  block->memory_bytes_ = sizeof(DataBlock) + owner->capacity() + block->tombstones_.HeapBytes() +
                         columns * sizeof(Slot);
  block->owner_ = std::move(owner);
  return std::shared_ptr<const DataBlock>(std::move(block));
}

Result<const DecodedColumn*> DataBlock::Decode(std::size_t index) const {
  Slot& slot = slots_[index];
  if (slot.ready.load(std::memory_order_acquire)) return slot.decoded.get();
  const std::scoped_lock lock(decoding_);
  if (!slot.decoded) {
    auto column = DecodedColumn::Read(slot.stored, rows_);
    if (!column) return WithContext("column " + std::to_string(index), column.error());
    slot.decoded = std::make_unique<const DecodedColumn>(std::move(*column));
    memory_bytes_.fetch_add(slot.decoded->MemoryBytes(), std::memory_order_relaxed);
    slot.ready.store(true, std::memory_order_release);
  }
  return slot.decoded.get();
}

}  // namespace coldbase::format
