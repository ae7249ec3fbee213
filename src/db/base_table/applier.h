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

// Creates and deletes base tables, and applies commits to them. HBase's DDL and writes are not
// atomic with the journal, so the journal decides and the base table follows. Each step is harmless
// to repeat, and CatchUp finishes whatever a crash or an outage left undone. Thread-safe.
//
// Creating a base table:
//
// 1. An entry creates the table, not yet built. Until it is built, its rows stay in its layers. It
//    waits in that state while another table has the same HBase name. HBase cannot rename a table,
//    so this is how an ALTER fills a copy while the original still exists.
// 2. Any pending deletion of that name is carried out.
// 3. The HBase table is created, marked with the table's owner string. After a crash, the mark
//    shows that the existing HBase table is this table's, and not a stranger's.
// 4. A BuildBaseTable entry marks the table as built. All its layers so far count as one commit. If
//    the table was dropped or emptied in the meantime, the new HBase table is deleted again.
//
// Applying a commit:
//
// 1. The commit's entry adds layers, as for any table, and replay gives them a timestamp that is
//    higher than the previous commit's. The commit is now durable, and readers find it there.
// 2. The committer calls Apply, which writes all unapplied commits to the base table, oldest first,
//    each under its timestamp. So writing a commit twice or late changes nothing. A crash may leave
//    part of a commit there, but the layers still cover it for readers of this database.
// 3. The timestamp is noted in AppliedTimestamps, and this server's readers skip those layers. A
//    crash loses the note, and step 2 is repeated.
// 4. A RecordApplied entry removes the layers. It comes last because until step 2 is complete they
//    are the only copy of the commit.
//
// Deleting a base table:
//
// 1. The entry that drops or empties the table leaves a PendingDeletion in the catalog, so a crash
//    cannot leak the HBase table. An external base table is never deleted: its dropped table stays
//    in the catalog until its commits have been applied.
// 2. The server that dropped the table deletes the HBase table, if that has the owner's mark. No
//    other server may (see DeletePendingTables). After a crash, that server repeats this step.
// 3. A FinishDeletion entry removes the PendingDeletion, and the name can be used again.
class Applier {
 public:
  // Polled during long work, which stops when it returns true. CatchUp finishes that work later.
  using Interrupted = std::function<bool()>;

  Applier(Journal& journal, RunStore& runs, BaseTables& base_tables)
      : journal_(journal), runs_(runs), settings_(runs.settings()), base_tables_(base_tables) {}

  // Creates the base table if need be, and writes every commit so far to it. Does nothing while
  // another table still has the HBase name.
  Status Apply(TableId id, const Interrupted& interrupted);
  // Carries out the pending deletions of this HBase name, and applies the tables that use the name.
  Status Reconcile(const hbase::TableName& name, const Interrupted& interrupted);
  // Calls Apply and then Record, so that the table has no layers left.
  Status Drain(TableId id, const Interrupted& interrupted);
  // Call this before a commit. If the table's last Apply failed, it is retried, and its error
  // refuses the commit. So commits do not pile up in the layers while the base table rejects them.
  Status CheckWritable(TableId id, const Interrupted& interrupted);

  // Records in the journal which commits have been applied, which frees their layers.
  Status Record(Deadline deadline);
  // For the background thread. Does the steps that their own callers have not done in time.
  Status CatchUp(const Interrupted& interrupted);

  // Returns the number of tables whose last Apply failed.
  std::size_t failing() const {
    const std::scoped_lock lock(mutex_);
    return failing_.size();
  }

 private:
  class NameLock;

  std::shared_ptr<const Table> FindTableWithBase(TableId id) const;
  // Returns the HBase names that have overdue work, and that no thread is working on.
  std::set<hbase::TableName> FindOverdueNames();
  // The caller of these three must hold the NameLock of the HBase table.
  Status ApplyLocked(TableId id, const Interrupted& interrupted);
  Status DeletePendingTables(const hbase::TableName& name);
  Status BuildBase(const Table& table);

  Journal& journal_;
  RunStore& runs_;
  const Settings& settings_;
  BaseTables& base_tables_;
  mutable std::mutex mutex_;
  std::condition_variable name_unlocked_;
  std::set<hbase::TableName> locked_names_;
  std::set<TableId> failing_;
};

}  // namespace coldbase::db
