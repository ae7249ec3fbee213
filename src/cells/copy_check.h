// An ALTER that copies a CELLS table copies only what SQL sees, and then deletes the HBase table.
// This check finds out whether that would lose any cells.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// A digest of the keys and timestamps of a table's cells, by which two scans can be compared.
//
// Cells of a table with a TTL disappear between the scans although nobody wrote, and always the
// oldest first. So the cells are summed in buckets by age, and the oldest buckets may shrink.
class CellDigest {
 public:
  // Both scans must use the same `start_ms`, which is the time of the first.
  CellDigest(const Design& design, std::uint64_t start_ms);

  void Add(std::string_view row_key, const hbase::Cell& cell);
  // Whether this digest is what expiry alone could have made of `earlier` by the time `now_ms`.
  bool Matches(const CellDigest& earlier, std::uint64_t now_ms) const;

 private:
  struct Bucket {
    std::uint64_t cells = 0;
    std::uint64_t hash = 0;

    bool operator==(const Bucket&) const = default;
  };

  std::int64_t ttl_ms_;
  std::int64_t start_ms_;
  std::map<std::int64_t, Bucket> buckets_;  // By their first timestamp. None is empty.
};

// Reads the key of every cell in the table. Fails with kUnsupported, and a remedy, if a cell
// belongs to no column or is an older version that SQL does not show. `poll` may stop the scan.
Result<CellDigest> CheckAllCellsOwned(const Link& link, const Design& design,
                                      std::uint64_t start_ms, const std::function<Status()>& poll);

}  // namespace coldbase::cells
