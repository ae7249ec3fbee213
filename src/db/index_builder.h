// Building new indexes of a stored table while transactions go on changing it.
//
// Writers know nothing of the new indexes. The builder follows them instead, in rounds:
//
// 1. The first round reads the rows of one state of the table, and writes their entries as runs.
// 2. Each later round compares a newer state with the one before it, and writes runs with the
//    entries and the tombstones of the rows that differ. The layers that both states share need not
//    be read. A flush or a compaction in between only leaves fewer of those.
// 3. Each round ends by looking for duplicates of the unique keys that it has added. The indexes
//    then match a committed state of the table, so such a duplicate is a real one.
// 4. The caller shuts writers out, waits for prepared transactions, and runs a last round. It hands
//    the runs to Database::ProposeDefinition, which refuses them if rows have changed since.
//
// Until then the runs are only reserved, like those of an open transaction. After a failure or a
// crash, garbage collection deletes them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/catalog/catalog.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

struct BuiltIndexes {
  std::vector<BuiltIndex> indexes;
  std::uint64_t written_at = 0;  // Of the table whose rows they have.

  // kConflict unless the indexes still match the table's rows, and their runs are still reserved.
  Status CheckCurrent(const Catalog& catalog, TableId table) const;
};

// For one thread at a time. After an error it is of no further use.
class IndexBuilder {
 public:
  struct NewIndex {
    std::uint32_t index = 0;  // In the new definition.
    // Makes the index's entry from a row. The entry may borrow from the row, until the next call.
    std::function<format::Row(format::Row row)> entry_of;
  };
  // Is told how many rows have been read since the last call, and stops the work with an error.
  using Progress = std::function<Status(std::uint64_t rows)>;

  // The table's rows must fit `definition`. The new entries are made from `columns` of its primary
  // index, and no others are read.
  IndexBuilder(RunStore& runs, std::shared_ptr<const TableDefinition> definition,
               std::vector<NewIndex> indexes, std::vector<std::uint32_t> columns);

  // One round, which brings the indexes up to this state of the table. Returns how many rows it had
  // to add, change or remove.
  Result<std::uint64_t> CatchUp(const Table& table, const Progress& progress);
  // Holds copies of the runs' reservations.
  BuiltIndexes built() const;

  struct Duplicate {
    std::uint32_t index = 0;  // In the new definition.
    format::Row row;  // One of the rows, with the chosen columns. It borrows from the builder.
  };
  // Valid after kDuplicateKey.
  const Duplicate& duplicate() const { return duplicate_; }

 private:
  class Round;

  std::shared_ptr<const format::Schema> SchemaOf(std::uint32_t index) const {
    return {definition_, &definition_->indexes[index].schema};
  }
  Status AddAllRows(const Layers& rows, Round& round, const Progress& progress);
  Status AddChangedRows(const Layers& rows, Round& round, const Progress& progress);
  // Checks the keys in the index's layers from `first_layer` on.
  Status CheckUnique(std::size_t number, std::size_t first_layer, const Progress& progress);
  Failure ReportDuplicate(std::uint32_t index, format::Row entry);

  RunStore& runs_;
  const std::shared_ptr<const TableDefinition> definition_;
  const std::vector<NewIndex> indexes_;
  const std::vector<std::uint32_t> columns_;
  std::vector<Layers> layers_;  // For each of `indexes_`.
  // The primary index that the last round saw. Holding it keeps its runs from being collected.
  Layers rows_;
  std::optional<std::uint64_t> written_at_;  // Of that state. Absent before the first round.

  Duplicate duplicate_;
  std::optional<IndexCursor> duplicate_cursor_;
  std::vector<format::Value> duplicate_row_;
};

}  // namespace coldbase::db
