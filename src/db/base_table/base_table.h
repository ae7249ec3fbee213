// Tables whose rows lie outside the store.
//
// Normally the oldest layer of an index is a run. A table may instead have a base table: an HBase
// table of its own, which other programs can read and write. Its layers then hold only the commits
// that the base table may not have yet. This folder decides when to create, write and delete a base
// table (see applier.h). How rows look in it is left to the implementation of these interfaces.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/index/base_cursor.h"
#include "db/journal/journal.h"
#include "db/run/block_reader.h"

namespace coldbase::db {

// Writes commits to a base table. Writing a commit twice, or late, must change nothing.
class BaseWriter {
 public:
  virtual ~BaseWriter() = default;

  // Starts a commit of about this size. Each timestamp is later than the one before.
  virtual Status BeginCommit(std::uint64_t timestamp, std::uint64_t bytes) = 0;
  // A tombstone has only the columns of its key.
  virtual Status Write(std::uint32_t index, std::string_view key, format::Row entry,
                       bool tombstone) = 0;
  // Returns once the base table has everything that was written.
  virtual Status Flush() = 0;
};

// The base table of one table, under one definition. Its cursors and writers keep it alive.
class BaseTable {
 public:
  virtual ~BaseTable() = default;

  // Marks the new HBase tables with `owner`. It is harmless to repeat.
  virtual Status Create(const std::string& owner) const = 0;
  // Whether HBase says that the table does not exist.
  virtual bool IsMissing() const = 0;

  virtual std::unique_ptr<BaseCursor> NewCursor(std::uint32_t index) const = 0;
  virtual std::unique_ptr<BaseWriter> NewWriter() const = 0;
  // Whether a seek costs about as much as reading one row.
  virtual bool seeks_cheaply() const = 0;

  // Returns the hidden column of the primary index in which each row lists the columns that were
  // changed. An update must write only those columns, because another program may have changed the
  // others. The list is empty for a row that is new to the base table.
  virtual std::uint32_t changes_column() const = 0;
  // Adds the differences between two rows to such a list. `before` is empty if it is not known.
  // With `all_columns`, every column counts as changed.
  virtual Status AddChanges(std::string& changes, format::Row before, format::Row after,
                            bool all_columns) const = 0;
};

// A table with a base table, and one transaction's layers of its primary index.
struct BaseChanges {
  const Table* table = nullptr;
  Layers layers;
};

// The cluster that holds the base tables. Thread-safe.
class BaseStore {
 public:
  virtual ~BaseStore() = default;

  // The definition must have a base table. Does not use the network.
  virtual Result<std::shared_ptr<const BaseTable>> Open(
      std::shared_ptr<const TableDefinition> definition) = 0;
  // A table that is not marked with `owner` belongs to somebody else, and is left alone.
  virtual Status Delete(const hbase::TableName& name, const std::string& owner) = 0;
  // Runs just before a commit. Makes sure that the base tables will show all of these changes, or
  // else refuses the commit.
  virtual Status PrepareCommit(Journal& journal, BlockReader& reader,
                               std::span<const BaseChanges> changes) = 0;
};

}  // namespace coldbase::db
