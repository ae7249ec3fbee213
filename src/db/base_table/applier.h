#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "db/base_table/base_tables.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// Brings HBase into line with what the journal says of CELLS tables: makes and deletes their HBase
// tables, and writes their commits there. Until it has, readers find those in the layers.
// Thread-safe.
class Applier {
 public:
  // Polled during long work; true stops it, and the background carries on.
  using Interrupted = std::function<bool()>;

  Applier(Journal& journal, RunStore& runs, BaseTables& base_tables)
      : journal_(journal), runs_(runs), settings_(runs.settings()), base_tables_(base_tables) {}

  // Makes the table's HBase tables if need be, and writes every commit so far. It does nothing
  // while the table waits for another to give up the name.
  Status Apply(TableId id, const Interrupted& interrupted);
  // Deletes what dropped tables have left under this name, and applies the tables that have it.
  Status Reconcile(const hbase::TableName& name, const Interrupted& interrupted);
  // Apply and Record, so that the table has no layers.
  Status Drain(TableId id, const Interrupted& interrupted);
  // Before a commit, so that commits do not pile up on a table that HBase does not take them for.
  Status CheckWritable(TableId id, const Interrupted& interrupted);

  // Tells the journal what has been applied, which frees those layers.
  Status Record(Deadline deadline);
  // Does what others have left undone.
  Status CatchUp(const Interrupted& interrupted);

  // How many tables HBase did not take commits for, when last asked.
  std::size_t failing() const {
    const std::scoped_lock lock(mutex_);
    return failing_.size();
  }

 private:
  class Turn;

  std::shared_ptr<const Table> Find(TableId id) const;
  // Where there is work that nobody here is doing.
  std::set<hbase::TableName> Overdue();
  // These need the name's turn.
  Status ApplyInTurn(TableId id, const Interrupted& interrupted);
  Status DeletePendingTables(const hbase::TableName& name);
  Status Build(const Table& table);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  BaseTables& base_tables_;
  mutable std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::set<hbase::TableName> busy_;
  std::set<TableId> failing_;
};

}  // namespace coldbase::db
