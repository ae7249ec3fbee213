#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>

#include "admin/run_copy.h"
#include "db/database.h"

namespace coldbase::admin {

// Puts tables' rows into the target as runs that nothing names yet. It remembers what it has
// copied, so that a second try with a newer snapshot copies only what has changed.
class Staging {
 public:
  Staging(db::Database& source, db::RunStore& target, OnBytes on_bytes)
      : source_(source), target_(target), on_bytes_(std::move(on_bytes)) {}

  // The commit that gives a new table these rows. kSnapshotTooOld if they can no longer be read as
  // they were.
  Result<db::WriteRows> Stage(const db::Table& table);

 private:
  Result<db::WriteRows> StageLayers(const db::Table& table);
  Result<db::WriteRows> StageCells(const db::Table& table);

  db::Database& source_;
  db::RunStore& target_;
  OnBytes on_bytes_;
  std::map<db::RunId, db::Run> runs_;
  // By table: the entries that last defined, emptied and changed it, and its rows after them.
  using Version = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;
  std::map<db::TableId, std::pair<Version, db::WriteRows>> tables_;
};

}  // namespace coldbase::admin
