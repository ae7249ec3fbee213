#include "cells/copy_check.h"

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

CellDigest::CellDigest(const Design& design, std::uint64_t start_ms)
    : ttl_ms_(static_cast<std::int64_t>(design.lifetime_s) * 1000),
      start_ms_(static_cast<std::int64_t>(start_ms)) {}

void CellDigest::Add(std::string_view row_key, const hbase::Cell& cell) {
  // Timestamps are clamped, so that there are about this many buckets whatever the cells say.
  constexpr std::int64_t kBuckets = 1000;
  const std::int64_t time = std::clamp(cell.timestamp, start_ms_ - ttl_ms_, start_ms_);
  Bucket& bucket = buckets_[time - time % std::max<std::int64_t>(1, ttl_ms_ / kBuckets)];
  ++bucket.cells;
  bucket.hash += HashOf(row_key, cell);
}

bool CellDigest::Matches(const CellDigest& earlier, std::uint64_t now_ms) const {
  std::map<std::int64_t, Bucket> expected = earlier.buckets_;
  // HBase expires cells by its own clock, so this allows the clocks to differ by half of the TTL.
  const std::int64_t may_expire_before = static_cast<std::int64_t>(now_ms) - ttl_ms_ / 2;
  while (ttl_ms_ != 0 && !expected.empty() && expected.begin()->first < may_expire_before) {
    auto& [time, oldest] = *expected.begin();
    const auto left = buckets_.find(time);
    if (left != buckets_.end()) {
      if (left->second.cells < oldest.cells) oldest = left->second;
      break;
    }
    expected.erase(expected.begin());
  }
  return buckets_ == expected;
}

Result<CellDigest> CheckAllCellsOwned(const Link& link, const Design& design,
                                      std::uint64_t start_ms, const std::function<Status()>& poll) {
  hbase::Scanner scanner = link.client.OpenScanner(
      design.table(),
      {.keys_only = true, .versions = {.count = hbase::Versions::kAll}, .cache_blocks = false});
  CellDigest digest(design, start_ms);
  while (!scanner.finished()) {
    CB_TRY(poll());
    CB_ASSIGN(const std::vector<hbase::Row> rows, scanner.Next(link.new_deadline()));
    for (const hbase::Row& row : rows) {
      CB_TRY(CheckRowOwned(design, row));
      for (const hbase::Cell& cell : row.cells) digest.Add(row.key, cell);
    }
  }
  return digest;
}

}  // namespace coldbase::cells
