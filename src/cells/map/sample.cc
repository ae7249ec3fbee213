#include "cells/map/sample.h"

#include <algorithm>
#include <string>
#include <vector>

namespace coldbase::cells {
namespace {

constexpr std::size_t kMaxRanges = 64;

// The keys of adjacent regions. `from` advances as rows are read.
struct KeyRange {
  std::string from;
  std::string to;
  bool from_visited = false;
  bool finished = false;
};

std::vector<KeyRange> GroupRegions(const std::vector<hbase::Region>& regions, std::size_t max) {
  const std::size_t count = std::min(regions.size(), max);
  std::vector<KeyRange> groups;
  groups.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    groups.push_back({regions[i * regions.size() / count].start_key,
                      regions[(i + 1) * regions.size() / count - 1].end_key});
  }
  return groups;
}

// Visits up to `share` more rows of `range`, and returns how many it visited.
Result<std::size_t> ReadMoreRows(const hbase::TimedClient& cluster, const hbase::TableName& table,
                                 KeyRange& range, std::size_t share,
                                 const std::function<void(const hbase::Row&)>& visit) {
  // Ask for two extra rows: the scan starts at the row that was visited last, and a row beyond the
  // share shows that the range is not finished.
  hbase::Scanner scanner =
      cluster.client.OpenScanner(table, {.from = range.from, .to = range.to, .limit = share + 2});
  std::size_t visited = 0;
  while (!range.finished) {
    CB_ASSIGN(const std::vector<hbase::Row> rows, scanner.Next(cluster.NewDeadline()));
    range.finished = rows.empty();
    for (const hbase::Row& row : rows) {
      if (range.from_visited && row.key == range.from) continue;
      if (visited == share) return visited;
      visit(row);
      ++visited;
      range.from = row.key;
      range.from_visited = true;
    }
  }
  return visited;
}

}  // namespace

Result<SampleStats> SampleRows(const hbase::TimedClient& cluster, const hbase::TableName& table,
                               std::size_t wanted,
                               const std::function<void(const hbase::Row&)>& visit) {
  CB_ASSIGN(const auto regions, cluster.client.admin().ListRegions(table, cluster.NewDeadline()));
  std::vector<KeyRange> open =
      GroupRegions(regions, std::clamp<std::size_t>(wanted, 1, kMaxRanges));
  std::size_t left = wanted;
  // If a range has fewer rows than its share, the remaining ranges make up the difference.
  while (left > 0 && !open.empty()) {
    for (std::size_t i = 0; i < open.size(); ++i) {
      const std::size_t ranges_left = open.size() - i;
      CB_ASSIGN(
          const std::size_t visited,
          ReadMoreRows(cluster, table, open[i], (left + ranges_left - 1) / ranges_left, visit));
      left -= visited;
    }
    std::erase_if(open, [](const KeyRange& range) { return range.finished; });
  }
  return SampleStats{wanted - left, open.empty()};
}

}  // namespace coldbase::cells
