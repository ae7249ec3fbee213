#include "tiering/tiered/free_space.h"

#include <fmt/core.h>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr int kRowsInSizeSample = 1000;
constexpr std::uint64_t kMegabyte = 1'000'000;
// InnoDB's record header, and its share of the undo log and of the tombstone.
constexpr int kBytesPerRecord = 30;
// InnoDB's pages are only partly full, and files grow in steps.
constexpr std::uint64_t kPercentOfRowSize = 150;
constexpr std::uint64_t kSpareBytes = 16 * kMegabyte;

// Returns SQL for about how many bytes a row takes in the table and its indexes.
std::string SizeOfRow(const sql::Table& table) {
  const auto length = [](const std::string& column) {
    return fmt::format(" + IFNULL(LENGTH({}), 0)", sql::QuoteName(column));
  };
  std::string size = std::to_string(kBytesPerRecord * table.indexes.size());
  for (const sql::Column& column : table.columns) {
    if (column.generated != sql::Generated::kVirtual) size += length(column.name);
  }
  for (const sql::Index& index : table.indexes) {
    if (&index == table.key()) continue;
    for (const auto* parts : {&index.parts, &table.key()->parts}) {
      for (const sql::KeyPart& part : *parts)
        size += part.prefix == 0 ? length(part.column) : fmt::format(" + {}", part.prefix);
    }
  }
  return size;
}

}  // namespace

Status CheckRoomForHotRows(TieredTable& table, std::uint64_t rows) {
  CB_TRY(table.Refresh());
  const std::optional<std::uint64_t> free = table.status().free_bytes;
  if (!free || rows == 0) return {};
  // This runs between picking and moving, so it leaves that session alone.
  CB_ASSIGN(
      const std::uint64_t row_bytes,
      table.local().hot().Number(table.In(
          Tier::kCold,
          fmt::format("SELECT CEIL(AVG(n)) FROM (SELECT {} AS n FROM {} LIMIT {}) AS sample",
                      SizeOfRow(table.definition()), table.name().Quoted(), kRowsInSizeSample))));
  const std::uint64_t needed = rows * row_bytes * kPercentOfRowSize / 100 + kSpareBytes;
  if (needed <= *free) return {};
  return Refuse(fmt::format(
      "{} would need about {} MB in InnoDB, and the server's disk has {} MB free; free some space, "
      "or restore fewer rows",
      FormatCount(rows, "row"), FormatNumber(needed / kMegabyte), FormatNumber(*free / kMegabyte)));
}

}  // namespace coldbase::tiering
