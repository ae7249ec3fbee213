#include "cells/row_validator.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cells/object.h"
#include "cells/options.h"
#include "cells/row_key.h"
#include "format/key.h"
#include "hbase/cell_block.h"

namespace coldbase::cells {
namespace {

// HBase's default, hbase.server.keyvalue.maxsize.
constexpr std::size_t kMaxCellBytes = std::size_t{10} << 20;
constexpr std::size_t kMaxRowBytes = std::size_t{100} << 20;
constexpr std::size_t kCellOverhead = 32;

Status CheckKeyBytes(std::size_t bytes) {
  if (bytes <= hbase::kMaxRowKeyBytes) return {};
  return Invalid(fmt::format("a key takes {} bytes in HBase, whose limit is {}; use a shorter one",
                             bytes, hbase::kMaxRowKeyBytes));
}

// Returns the size of the row key, with one byte for a salt or an index id. For a key that is far
// below the limit, it returns a cheap upper bound.
std::size_t KeyBytes(const format::Schema& schema, format::Row row) {
  constexpr std::size_t kShort = 256;
  std::size_t bound = 1;
  // Escaping can double a string, and 9 bytes cover a NULL flag and an integer.
  for (const format::KeyPart& part : schema.key) bound += 9 + 2 * row[part.column].bytes.size();
  if (bound <= kShort) return bound;
  std::string key;
  format::AppendKey(key, schema, row);
  return 1 + key.size();
}

}  // namespace

Status RowValidator::FinishKey(std::span<format::Value> row) {
  if (!design_.mapped()) {
    key_bytes_ = KeyBytes(schema_, row);
    return CheckKeyBytes(key_bytes_);
  }
  const std::uint32_t key = design_.Find(Role::kRowKey);
  CB_TRY(JoinKey(design_, row, texts_[key]));
  row[key] = format::Value::Bytes(texts_[key]);
  key_bytes_ = texts_[key].size();

  for (std::size_t i = 0; i < row.size(); ++i) {
    const Slot& slot = design_.slots[i];
    if (slot.role != Role::kTimestamp && slot.role != Role::kQualifier) continue;
    if (row[i].null && design_.row_per_cell())
      return Invalid(fmt::format("column `{}` names a cell, and cannot be NULL", slot.column));
    if (row[i].null || slot.role == Role::kQualifier) continue;
    const std::int64_t timestamp = ParseInteger(row[i].bytes).value_or(-1);
    if (timestamp < 0 || timestamp == hbase::kServerTime) {
      return Invalid(fmt::format("column `{}` is a timestamp, and takes milliseconds from 1970 on",
                                 slot.column));
    }
    if (design_.shape == Shape::kVersions)
      row[design_.Find(Role::kVersion)] = format::Value::Integer(timestamp);
  }
  return CheckKeyBytes(key_bytes_);
}

Status RowValidator::Finish(std::span<format::Value> row) {
  CB_TRY(FinishKey(row));
  row_bytes_ = 0;
  std::size_t cells = 0;
  format::Value* marker = nullptr;
  for (std::size_t slot = 0; slot < row.size(); ++slot) {
    if (design_.slots[slot].role == Role::kMarker) marker = &row[slot];
    CB_ASSIGN(const std::size_t made, CheckSlot(slot, row));
    cells += made;
  }
  // A mapped row needs the marker cell only if it has no other cell. A native row whose design has
  // a marker always gets that cell.
  if (marker != nullptr) *marker = {.null = design_.mapped() && cells > 0};
  return {};
}

Result<std::size_t> RowValidator::CheckSlot(std::size_t index, std::span<format::Value> row) {
  const Slot& slot = design_.slots[index];
  format::Value& value = row[index];
  if (slot.role == Role::kCell) {
    // Even a NULL is counted, because it may need a delete marker.
    CB_TRY(AddCellSize(slot, slot.qualifier.size() + value.bytes.size()));
    return value.null ? 0 : 1;
  }
  if (slot.role == Role::kValue) {
    if (value.null)
      return Invalid(fmt::format(
          "column `{}` is a cell's value, and cannot be NULL; delete the row", slot.column));
    const std::string_view qualifier = row[design_.Find(Role::kQualifier)].bytes;
    if (!design_.hide_prefix && !qualifier.starts_with(slot.qualifier)) {
      return Invalid(fmt::format("the qualifier {} does not begin with the mapped prefix '{}'",
                                 Quoted(qualifier), slot.qualifier));
    }
    CB_TRY(AddCellSize(slot, slot.qualifier.size() + qualifier.size() + value.bytes.size()));
    return 1;
  }
  if (slot.role != Role::kObject) return 0;
  CB_ASSIGN(const Members members, ReadObject(design_, slot, value.null ? "{}" : value.bytes));
  for (const auto& [qualifier, bytes] : members)
    CB_TRY(AddCellSize(slot, qualifier.size() + bytes.size()));
  // Normalize the JSON, so that it reads the same from the layers as it will from HBase.
  CB_ASSIGN(texts_[index], WriteObject(design_, slot, members));
  value = format::Value::Bytes(texts_[index]);
  return members.size();
}

Status RowValidator::AddCellSize(const Slot& slot, std::size_t bytes) {
  bytes += kCellOverhead + key_bytes_ + slot.family.size();
  row_bytes_ += bytes;
  if (bytes <= kMaxCellBytes && row_bytes_ <= kMaxRowBytes) return {};
  return Invalid(
      fmt::format("column `{}` is too large for HBase, where a cell takes at most 10 MiB and a row "
                  "100 MiB; use LAYOUT=PACKED",
                  slot.column));
}

Status CheckIndexEntry(const format::Schema& schema, format::Row entry) {
  const std::size_t key_bytes = KeyBytes(schema, entry);
  std::size_t bytes = 2 * kCellOverhead + key_bytes;
  for (const format::Value& value : entry) bytes += 11 + value.bytes.size();
  if (bytes > kMaxCellBytes)
    return Invalid("an index entry is larger than HBase's 10 MiB; use LAYOUT=PACKED");
  return CheckKeyBytes(key_bytes);
}

}  // namespace coldbase::cells
