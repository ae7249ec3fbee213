#include "cells/census.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells/row_key.h"
#include "cells/row_parser.h"
#include "hbase/scanner.h"

namespace coldbase::cells {
namespace {

Failure WouldLoseCellsError(const Design& design, std::string_view what, std::string_view row,
                            const hbase::Cell& cell, std::string_view remedy) {
  return Fail(ErrorCode::kUnsupported,
              fmt::format("copying HBase table {} is not supported, since that would lose {}, such "
                          "as {}:{} in row {}; {}, or leave this table as it is and fill a new one "
                          "with INSERT ... SELECT",
                          design.table().ToString(), what, cell.family, Quoted(cell.qualifier),
                          Quoted(row), remedy));
}

Status CheckRowOwned(const Design& design, const hbase::Row& row) {
  const hbase::Cell* previous = nullptr;
  for (const hbase::Cell& cell : row.cells) {
    if (!IsMapped(design, cell) && cell.qualifier != kMarkerQualifier) {
      return WouldLoseCellsError(design, "cells that belong to no column", row.key, cell,
                                 "delete those cells first");
    }
    if (design.shape != Shape::kVersions && previous != nullptr &&
        previous->family == cell.family && previous->qualifier == cell.qualifier) {
      return WouldLoseCellsError(design, "older versions of cells", row.key, cell,
                                 "give them up first with ALTER TABLE ... VERSIONS=1");
    }
    previous = &cell;
  }
  return {};
}

std::uint64_t HashOf(std::string_view row_key, const hbase::Cell& cell) {
  constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;
  auto hash = static_cast<std::uint64_t>(cell.timestamp);
  for (const std::string_view part : {row_key, cell.family, cell.qualifier})
    hash = (hash * kMultiplier) ^ std::hash<std::string_view>()(part);
  return hash;
}

}  // namespace

Result<std::uint64_t> CheckAllCellsOwned(const Link& link, const Design& design,
                                         const std::function<Status()>& poll) {
  hbase::Scanner scanner = link.client.OpenScanner(
      design.table(),
      {.keys_only = true, .versions = {.count = hbase::Versions::kAll}, .cache_blocks = false});
  std::uint64_t sum = 0;
  std::int64_t newest = 0;
  while (!scanner.finished()) {
    CB_TRY(poll());
    CB_ASSIGN(const std::vector<hbase::Row> rows, scanner.Next(link.new_deadline()));
    for (const hbase::Row& row : rows) {
      CB_TRY(CheckRowOwned(design, row));
      for (const hbase::Cell& cell : row.cells) {
        sum += HashOf(row.key, cell);
        newest = std::max(newest, cell.timestamp);
      }
    }
  }
  // If rows expire, a hash would change between two scans although nobody wrote. So the digest is
  // then the newest timestamp.
  return design.lifetime_s == 0 ? sum : static_cast<std::uint64_t>(newest);
}

}  // namespace coldbase::cells
