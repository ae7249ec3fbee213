#include "hbase/region_cache.h"

#include <iterator>

namespace coldbase::hbase {

bool Covers(const Region& region, std::string_view key, Side side) {
  const bool last = region.end_key.empty();
  if (side == Side::kAt) return region.start_key <= key && (last || key < region.end_key);
  if (key.empty()) return last;
  return region.start_key < key && (last || key <= region.end_key);
}

RegionPtr RegionCache::Find(const TableName& table, std::string_view key, Side side) const {
  const std::lock_guard lock(mutex_);
  const auto known = tables_.find(table);
  if (known == tables_.end()) return nullptr;
  const ByStartKey& regions = known->second;
  auto after = regions.end();
  if (side == Side::kAt) {
    after = regions.upper_bound(key);
  } else if (!key.empty()) {
    after = regions.lower_bound(key);
  }
  if (after == regions.begin()) return nullptr;
  const RegionPtr& region = std::prev(after)->second;
  return Covers(*region, key, side) ? region : nullptr;
}

void RegionCache::Insert(const RegionPtr& region) {
  const std::lock_guard lock(mutex_);
  ByStartKey& regions = tables_[region->table];
  auto first = regions.lower_bound(region->start_key);
  if (first != regions.begin() && Covers(*std::prev(first)->second, region->start_key, Side::kAt)) {
    --first;
  }
  const auto last = region->end_key.empty() ? regions.end() : regions.lower_bound(region->end_key);
  regions.erase(first, last);
  regions.emplace(region->start_key, region);
}

void RegionCache::Erase(const RegionPtr& region) {
  const std::lock_guard lock(mutex_);
  const auto known = tables_.find(region->table);
  if (known == tables_.end()) return;
  const auto entry = known->second.find(region->start_key);
  if (entry != known->second.end() && entry->second == region) known->second.erase(entry);
}

void RegionCache::EraseServer(const Endpoint& server) {
  const std::lock_guard lock(mutex_);
  for (auto& [table, regions] : tables_) {
    std::erase_if(regions, [&](const auto& entry) { return entry.second->server == server; });
  }
}

void RegionCache::EraseTable(const TableName& table) {
  const std::lock_guard lock(mutex_);
  tables_.erase(table);
}

}  // namespace coldbase::hbase
