#include "table/layout/row_prefetcher.h"

#include <algorithm>
#include <vector>

namespace coldbase::table {
namespace {

constexpr std::size_t kMaxPrefetchedRows = 1024;
// Entries that match the search key are likely to be read, however short the scan has been so far.
constexpr std::size_t kMinRowsWithinKey = 16;
// While the blocks are in the cache, only one row in this many checks whether they are.
constexpr std::size_t kRowsPerProbe = 4;

auto KeyCollector(const RowPrefetcher::IndexScan& scan, std::vector<std::string>& keys) {
  return [&](format::Row entry) {
    scan.table.AppendPrimaryKey(keys.emplace_back(), scan.index, entry);
  };
}

}  // namespace

Status RowPrefetcher::Advance(const IndexScan& scan, const std::string& primary_key) {
  if (covered_ == 0)
    CB_TRY(scan.rows.base() != nullptr ? PrefetchFromBase(scan, primary_key)
                                       : PrefetchBlocks(scan, primary_key));
  --covered_;
  ++rows_;
  return {};
}

Status RowPrefetcher::PrefetchFromBase(const IndexScan& scan, const std::string& primary_key) {
  covered_ = 1;
  if (scan.entries.base() == nullptr) return {};
  std::vector<std::string> keys{primary_key};
  CB_TRY(scan.entries.base()->PeekAhead(std::clamp<std::size_t>(3 * rows_, 4, kMaxPrefetchedRows),
                                        KeyCollector(scan, keys)));
  covered_ = keys.size();
  return scan.rows.base()->PrefetchRows(keys);
}

Status RowPrefetcher::PrefetchBlocks(const IndexScan& scan, const std::string& primary_key) {
  covered_ = kRowsPerProbe;
  if (scan.rows.HasCached(primary_key)) return {};
  std::vector<std::string> keys{primary_key};
  const std::size_t count = std::max(rows_, scan.entries.within_prefix() ? kMinRowsWithinKey : 0);
  CB_TRY(scan.entries.PeekAhead(std::min(count, kMaxPrefetchedRows),
                                scan.table.indexes[scan.index].primary_columns,
                                KeyCollector(scan, keys)));
  CB_ASSIGN(covered_, scan.rows.Prefetch(keys));
  return {};
}

}  // namespace coldbase::table
