// Builds the indexes that an ALTER adds to a PACKED table, or to a cold part, from the stored rows.
// db/index_builder.h tells the protocol.
#pragma once

#include <cstdint>
#include <memory>

#include "db/index_builder.h"
#include "table/layout/layout.h"

namespace coldbase::table {

// For one thread at a time. No method may be called after an error, other than ReadDuplicate.
class IndexBuild {
 public:
  // `altered` has a definition that Layout::PlanInstantAlter has planned for the table, and
  // `before` is the table's present definition.
  IndexBuild(const TableLocation& table, const db::TableDefinition& before,
             std::shared_ptr<const Layout> altered);

  // Brings the indexes up to the newest state of the table that this server knows. The first call
  // reads all rows. Returns how many rows were new or had changed.
  Result<std::uint64_t> CatchUp(const Progress& progress);
  db::BuiltIndexes built() const { return builder_.built(); }

  // After kDuplicateKey: puts the duplicate value into a record of the altered table, and returns
  // the key of its logical schema. The record borrows its blobs from this object.
  Result<std::uint32_t> ReadDuplicate(Byte* record) const;

 private:
  const TableLocation table_;
  const std::shared_ptr<const Layout> altered_;
  db::IndexBuilder builder_;
};

}  // namespace coldbase::table
