#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>

#include "db/catalog/definition.h"

namespace coldbase::db {

// For each CELLS table, the last commit that this server has written to HBase, until the journal
// says so too. Thread-safe.
class AppliedStamps {
 public:
  using Stamps = std::map<TableId, std::uint64_t>;

  std::uint64_t Of(TableId table) const {
    const std::scoped_lock lock(mutex_);
    const auto found = stamps_.find(table);
    return found == stamps_.end() ? 0 : found->second;
  }
  Stamps All() const {
    const std::scoped_lock lock(mutex_);
    return stamps_;
  }

  void Raise(TableId table, std::uint64_t stamp) {
    const std::scoped_lock lock(mutex_);
    stamps_[table] = std::max(stamps_[table], stamp);
  }
  // Those that have not risen since.
  void Forget(const Stamps& recorded) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [table, stamp] : recorded) {
      if (stamps_[table] <= stamp) stamps_.erase(table);
    }
  }

 private:
  mutable std::mutex mutex_;
  Stamps stamps_;
};

}  // namespace coldbase::db
