#include "format/data_block.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "format/errors.h"
#include "format/repeats.h"

namespace coldbase::format {

Result<std::shared_ptr<const DataBlock>> DataBlock::Parse(Kind kind, SharedPayload payload) {
  ByteReader reader(payload.bytes);
  Head head{.kind = kind, .rows = reader.Varint(), .key_interval = kMaxValues};
  if (head.rows == 0 || head.rows > kMaxValues) return Malformed("data block's row count");
  CB_ASSIGN(head.tombstones, Bitmap::Read(reader, head.rows));
  if (kind == Kind::kBlockHead) {
    const std::uint64_t shift = reader.Fixed(1);
    if (std::cmp_greater(shift, std::countr_zero(kMaxValues))) return Malformed("key index");
    head.key_interval = std::size_t{1} << shift;
    for (std::size_t left = (head.rows - 1) >> shift; left > 0 && reader.ok(); --left) {
      head.keys.push_back(reader.Sized());
    }
    if (!std::ranges::is_sorted(head.keys)) return Malformed("key index");
  }
  for (std::size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    Head::Column& column = head.columns.emplace_back(Head::Column{reader.Sized()});
    if (column.stored.empty() && kind == Kind::kBlockHead) column.separate = reader.Varint();
    if (column.stored.empty() && column.separate == 0) reader.Reject();
  }
  if (head.columns.empty() || !reader.Finished()) return Malformed("data block");
  head.payload = std::move(payload);
  return std::shared_ptr<const DataBlock>(FromHead(std::make_shared<const Head>(std::move(head))));
}

std::shared_ptr<DataBlock> DataBlock::FromHead(std::shared_ptr<const Head> head) {
  auto block = std::make_shared<DataBlock>();
  block->slots_ = std::vector<Slot>(head->columns.size());
  for (std::size_t column = 0; column < head->columns.size(); ++column) {
    block->slots_[column].stored.bytes = head->columns[column].stored;
    block->slots_[column].present = head->columns[column].separate == 0;
  }
  block->stored_bytes_ = sizeof(DataBlock) + sizeof(Head) + head->payload.sealed->capacity() +
                         head->tombstones.HeapBytes() +
                         head->keys.capacity() * sizeof(std::string_view) +
                         head->columns.size() * (sizeof(Slot) + sizeof(Head::Column));
  block->head_ = std::move(head);
  return block;
}

std::shared_ptr<const DataBlock> DataBlock::WithoutDecodedPages() const {
  const std::shared_ptr<DataBlock> block = FromHead(head_);
  for (std::size_t column = 0; column < slots_.size(); ++column) {
    if (Has(column)) static_cast<void>(block->Attach(column, slots_[column].stored));
  }
  return block;
}

DataBlock::RowRange DataBlock::FindKey(std::string_view key) const {
  const std::size_t keys_below = std::ranges::lower_bound(head_->keys, key) - head_->keys.begin();
  const std::size_t first = keys_below * head_->key_interval;
  return RowsAround({first, first + 1});
}

DataBlock::RowRange DataBlock::RowsAround(RowRange rows) const {
  const std::size_t mask = head_->key_interval - 1;
  return {rows.first & ~mask, std::min((rows.end + mask) & ~mask, head_->rows)};
}

Status DataBlock::Attach(std::size_t column, SharedPayload payload) const {
  const std::scoped_lock lock(mutex_);
  if (Has(column)) return {};
  if (payload.bytes.size() != SeparateBytes(column)) return Malformed("column's size");
  stored_bytes_ += sizeof(std::string) + payload.sealed->capacity();
  slots_[column].stored = std::move(payload);
  slots_[column].present.store(true, std::memory_order_release);
  return {};
}

template <typename Decode>
Result<const DecodedColumn*> DataBlock::OpenAndDecode(std::size_t column, Decode decode) const {
  Slot& slot = slots_[column];
  std::size_t added_bytes = 0;
  const auto open_and_decode = [&]() -> Status {
    if (!slot.opened.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!slot.decoded) {
        CB_ASSIGN(slot.decoded, DecodedColumn::Open(slot.stored.bytes, rows()));
        added_bytes = slot.decoded->MemoryBytes();
        slot.opened.store(true, std::memory_order_release);
      }
    }
    return decode(*slot.decoded, added_bytes);
  };
  const Status status = open_and_decode();
  if (added_bytes != 0) decoded_bytes_.fetch_add(added_bytes, std::memory_order_relaxed);
  if (!status) return WithContext("column " + std::to_string(column), status.error());
  return slot.decoded.get();
}

Result<const DecodedColumn*> DataBlock::DecodeRow(std::size_t column, std::size_t row) const {
  return OpenAndDecode(column, [&](const DecodedColumn& opened, std::size_t& added_bytes) {
    return opened.DecodeRow(row, added_bytes);
  });
}

Result<const DecodedColumn*> DataBlock::DecodeRows(std::size_t column, RowRange rows) const {
  return OpenAndDecode(column, [&](const DecodedColumn& opened, std::size_t& added_bytes) {
    return opened.DecodeRows(rows.first, rows.end, added_bytes);
  });
}

}  // namespace coldbase::format
