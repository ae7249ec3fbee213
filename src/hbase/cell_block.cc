#include "hbase/cell_block.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace coldbase::hbase {
namespace {

// A cell is: size (4), key size (4), value size (4), key, value.
// A key is: row size (2), row, family size (1), family, qualifier, timestamp (8), type (1).
constexpr std::size_t kSizeBytes = 4;
constexpr std::size_t kKeyTailBytes = 8 + 1;
constexpr std::size_t kKeyOverheadBytes = 2 + 1 + kKeyTailBytes;
constexpr std::size_t kCellOverheadBytes = (3 * kSizeBytes) + kKeyOverheadBytes;

constexpr std::size_t kMaxFamilyBytes = 127;
constexpr std::size_t kMaxMutationBytes = kMaxFrameBytes / 2;

std::size_t KeyBytes(std::string_view row, const Cell& cell) {
  return kKeyOverheadBytes + row.size() + cell.family.size() + cell.qualifier.size();
}

bool IsKnown(Cell::Kind kind) {
  using enum Cell::Kind;
  return kind == kPut || kind == kDeleteVersion || kind == kDeleteFamilyVersion ||
         kind == kDeleteColumn || kind == kDeleteFamily;
}

Failure Invalid(std::string message) {
  return Fail(ErrorCode::kInvalidArgument, std::move(message));
}

}  // namespace

Status CheckRowKey(std::string_view key) {
  if (!key.empty() && key.size() <= kMaxRowKeyBytes) return {};
  return Invalid(fmt::format("a row key takes 1 to {} bytes, not {}", kMaxRowKeyBytes, key.size()));
}

Status CheckMutation(const Mutation& mutation) {
  CB_TRY(CheckRowKey(mutation.row));
  // HBase reads a delete of no columns as a delete of the whole row.
  if (mutation.cells.empty() != (mutation.kind == Mutation::Kind::kDeleteRow)) {
    return Invalid("a row delete takes no cells, and any other change takes at least one");
  }
  for (const Cell& cell : mutation.cells) {
    if (cell.family.empty() || cell.family.size() > kMaxFamilyBytes) {
      return Invalid(fmt::format("a family's name takes 1 to {} bytes", kMaxFamilyBytes));
    }
    if (cell.timestamp < 0) return Invalid("a timestamp cannot be negative");
  }
  if (mutation.delete_up_to < 0) return Invalid("a timestamp cannot be negative");
  if (CellBlockBytes(mutation) > kMaxMutationBytes) {
    return Invalid(fmt::format("a change to one row takes at most {} bytes", kMaxMutationBytes));
  }
  return {};
}

std::size_t CellBlockBytes(const Mutation& mutation) {
  std::size_t bytes = 0;
  for (const Cell& cell : mutation.cells) {
    bytes += (3 * kSizeBytes) + KeyBytes(mutation.row, cell) + cell.value.size();
  }
  return bytes;
}

void AppendCells(std::string& block, const Mutation& mutation) {
  const bool put = mutation.kind == Mutation::Kind::kPut;
  // Resize the block once instead of appending, because a bulk load spends much of its time here.
  const std::size_t start = block.size();
  block.resize(start + CellBlockBytes(mutation));
  char* to = block.data() + start;
  const auto number = [&to](std::uint64_t value, std::size_t width) {
    while (width > 0) *to++ = static_cast<char>(value >> (8 * --width));
  };
  const auto bytes = [&to](std::string_view text) { to = std::ranges::copy(text, to).out; };
  for (const Cell& cell : mutation.cells) {
    const std::size_t key_bytes = KeyBytes(mutation.row, cell);
    const Cell::Kind kind =
        !put && cell.kind == Cell::Kind::kPut ? Cell::Kind::kDeleteColumn : cell.kind;
    const std::string_view value = kind == Cell::Kind::kPut ? cell.value : std::string_view();
    number((2 * kSizeBytes) + key_bytes + value.size(), kSizeBytes);
    number(key_bytes, kSizeBytes);
    number(value.size(), kSizeBytes);
    number(mutation.row.size(), 2);
    bytes(mutation.row);
    number(cell.family.size(), 1);
    bytes(cell.family);
    bytes(cell.qualifier);
    number(static_cast<std::uint64_t>(cell.timestamp), 8);
    number(static_cast<std::uint64_t>(kind), 1);
    bytes(value);
  }
  block.resize(to - block.data());
}

std::optional<Row> RowReader::Next(std::size_t cell_count) {
  Row row;
  if (cell_count == 0) return row;
  if (cell_count > block_.rest().size() / kCellOverheadBytes) return std::nullopt;
  row.cells.reserve(cell_count);
  while (row.cells.size() < cell_count) {
    ByteReader whole(block_.Bytes(block_.Fixed(kSizeBytes)));
    const std::uint64_t key_bytes = whole.Fixed(kSizeBytes);
    const std::uint64_t value_bytes = whole.Fixed(kSizeBytes);
    ByteReader key(whole.Bytes(key_bytes));
    const std::string_view row_key = key.Bytes(key.Fixed(2));
    if (row.cells.empty()) row.key = row_key;

    Cell& cell = row.cells.emplace_back();
    cell.family = key.Bytes(key.Fixed(1));
    cell.qualifier = key.Bytes(key.rest().size() - std::min(key.rest().size(), kKeyTailBytes));
    cell.timestamp = static_cast<std::int64_t>(key.Fixed(8));
    cell.value = whole.Bytes(value_bytes);
    cell.kind = static_cast<Cell::Kind>(key.Fixed(1));
    const bool sound = IsKnown(cell.kind) && key.Finished() && whole.Finished();
    if (!sound || row_key.empty() || row_key != row.key) return std::nullopt;
  }
  row.storage.push_back(storage_);
  return row;
}

}  // namespace coldbase::hbase
