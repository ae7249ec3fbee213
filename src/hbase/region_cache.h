#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "hbase/data.h"

namespace coldbase::hbase {

using RegionPtr = std::shared_ptr<const Region>;

// Which region is wanted, in relation to a key.
enum class Side : std::uint8_t {
  kAt,      // The one that holds the key. The empty key is in the first.
  kBefore,  // The one that holds the keys just below it. For the empty key, the last.
};

bool Covers(const Region& region, std::string_view key, Side side);

// Caches the locations of regions. The cached regions of a table never overlap. Thread-safe.
class RegionCache {
 public:
  // Returns null on a cache miss.
  RegionPtr Find(const TableName& table, std::string_view key, Side side) const;
  // Evicts any cached regions that overlap `region`.
  void Insert(const RegionPtr& region);
  // Does nothing if the entry has been replaced since `region` was found.
  void Erase(const RegionPtr& region);
  void EraseServer(const Endpoint& server);
  void EraseTable(const TableName& table);

 private:
  using ByStartKey = std::map<std::string, RegionPtr, std::less<>>;

  mutable std::mutex mutex_;
  std::map<TableName, ByStartKey> tables_;
};

}  // namespace coldbase::hbase
