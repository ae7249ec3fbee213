#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "db/catalog/definition.h"

namespace coldbase::db {

// For each table with a base table, the timestamp of the last commit that this server has applied.
// It is kept until the journal records it. Thread-safe.
class AppliedTimestamps {
 public:
  using Timestamps = std::map<TableId, std::uint64_t>;

  std::uint64_t Of(TableId table) const {
    const std::scoped_lock lock(mutex_);
    const auto found = timestamps_.find(table);
    return found == timestamps_.end() ? 0 : found->second;
  }
  Timestamps All() const {
    const std::scoped_lock lock(mutex_);
    return timestamps_;
  }

  void Raise(TableId table, std::uint64_t timestamp) {
    const std::scoped_lock lock(mutex_);
    timestamps_[table] = std::max(timestamps_[table], timestamp);
  }
  // Removes the timestamps that the journal has recorded, except those that have risen since.
  void Forget(const Timestamps& recorded) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [table, timestamp] : recorded) {
      if (timestamps_[table] <= timestamp) timestamps_.erase(table);
    }
  }

 private:
  mutable std::mutex mutex_;
  Timestamps timestamps_;
};

}  // namespace coldbase::db
