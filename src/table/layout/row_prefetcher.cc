#include "table/layout/row_prefetcher.h"

#include <algorithm>
#include <vector>

namespace coldbase::table {
namespace {

constexpr std::size_t kMaxPrefetchedRows = 1024;
// Entries that match the search key are likely to be read, however short the walk has been.
constexpr std::size_t kLeastWithinKey = 16;
// While blocks are in the cache, only one row in this many pays for asking.
constexpr std::size_t kRowsPerProbe = 4;

auto KeyCollector(const RowPrefetcher::Walk& walk, std::vector<std::string>& keys) {
  return [&](format::Row entry) {
    walk.table.AppendPrimaryKey(keys.emplace_back(), walk.index, entry);
  };
}

}  // namespace

Status RowPrefetcher::Advance(const Walk& walk, const std::string& primary_key) {
  if (covered_ == 0)
    CB_TRY(walk.rows.base() != nullptr ? FetchCells(walk, primary_key)
                                       : FetchBlocks(walk, primary_key));
  --covered_;
  ++rows_;
  return {};
}

Status RowPrefetcher::FetchCells(const Walk& walk, const std::string& primary_key) {
  covered_ = 1;
  if (walk.entries.base() == nullptr) return {};
  std::vector<std::string> keys{primary_key};
  CB_TRY(walk.entries.base()->PeekAhead(std::clamp<std::size_t>(3 * rows_, 4, kMaxPrefetchedRows),
                                        KeyCollector(walk, keys)));
  covered_ = keys.size();
  return walk.rows.base()->PrefetchRows(keys);
}

Status RowPrefetcher::FetchBlocks(const Walk& walk, const std::string& primary_key) {
  covered_ = kRowsPerProbe;
  if (walk.rows.HasCached(primary_key)) return {};
  std::vector<std::string> keys{primary_key};
  const std::size_t count = std::max(rows_, walk.entries.bound() ? kLeastWithinKey : 0);
  CB_TRY(walk.entries.PeekAhead(std::min(count, kMaxPrefetchedRows),
                                walk.table.indexes[walk.index].primary_columns,
                                KeyCollector(walk, keys)));
  covered_ = keys.size();
  return walk.rows.Prefetch(keys);
}

}  // namespace coldbase::table
