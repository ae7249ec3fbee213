// The DDL protocol, from start to end.
//
// A SQL server carries out DDL in many small steps. It creates work tables, renames and drops one
// partition at a time, and installs the new definition in its own data dictionary somewhere in
// between. It cannot be told that a late step has failed, and its crash recovery repeats or undoes
// the steps only in part. So the catalog does not follow the steps. It changes once, at the end.
//
//  1. Begin. One journal entry takes the DDL locks on all of the statement's names. Other servers
//     can still read the tables, but cannot change them. The statement's intent is then written to
//     the local intent log: its kind, its names, and the tables that have those names, by id.
//  2. Steps. A new stored table is added to the intent and then created, "staged", in no SQL table.
//     A rename or a drop only changes the transaction's map from the server's names to stored
//     tables, so it succeeds during an outage and on a full disk. This server opens tables through
//     that map. Other servers see the old tables, whole.
//  3. Decide. When the statement is over, whether or not it succeeded, the map and the server's
//     dictionary give the SQL tables that it leaves. They are written to the intent.
//  4. Publish. One journal entry replaces the old SQL tables with those, drops the stored tables
//     that neither uses, and releases the locks. If the store does not answer, the intent stays
//     pending, and is published before this server next reads the store.
//
// After a crash the map is lost, and step 3 is done from the intent instead. The server's own
// recovery runs first. Its renames and drops change nothing here, but they show that it is undoing
// a CREATE, a rename or an exchange. Any other statement has taken effect if, and only if, the
// dictionary has a new definition. db/ddl/outcome.cc has these rules. None needs the store, so a
// server recovers during an outage too.
//
// DROP TABLE takes no lock, since it must work in a store that is full. Its intent is decided from
// the start, and is refused at publication if another server has locked or changed the table.
//
// No timeout releases a DDL lock, because its holder may only be paused. If a server is gone for
// good, `coldbase store release` abandons its statements, and the old tables stay.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/ddl/ddl_transaction.h"
#include "db/ddl/intent_log.h"
#include "db/txn/lock_table.h"

namespace coldbase::db {

class Database;

// What a drop does if the store does not answer.
enum class OutagePolicy : std::uint8_t {
  kFail,       // The drop fails, and nothing has changed.
  kQueue,      // The drop stays pending. The store must have answered at some time since the start.
  kQueueOnly,  // As kQueue, but the store is not tried, because the caller has just seen it fail.
};

// A name that a statement is about to lock, and what the statement expects to find under it.
struct NameClaim {
  std::string name;
  // The version of the table's definition, or empty if the name must be free. Nullopt for either.
  std::optional<std::string> version;
};

struct DdlRequest {
  DdlKind kind = DdlKind::kCreate;
  std::vector<NameClaim> claims;  // In the order of DdlIntent::names, and without repeats.
  std::string old_version;        // As in DdlIntent, like the next member.
  std::string server_data;
  Dictionary dictionary;  // Any thread may call it, until the transaction has been decided.
};

// Runs the protocol above for one server. Thread-safe.
class DdlManager {
 public:
  DdlManager(Database& database, LocalFile& file, IntentLog& log);

  // Step 1. It waits for other servers' DDL locks. The caller must have the SQL server's own
  // exclusive right to change these names.
  Result<std::shared_ptr<DdlTransaction>> Begin(DdlRequest request, const LockWait& wait);
  // Step 3, which needs no network. Database::ApplyPending is step 4. After an error the
  // transaction is ended later, by EndLeftovers.
  Status End(DdlTransaction& transaction);
  // The SQL server lets the next statement at a name slightly before it ends the last one. So a
  // statement that has the exclusive right to a name first ends any transaction that still has it.
  Status EndTransactionOn(const std::string& name);
  // The same for a rename only. A rename keeps everybody else from its names, so it is enough that
  // the caller has the right to read this one.
  Status EndRenameOn(const std::string& name);
  // Retries the ends that failed, and abandons this server's DDL locks that have no intent, as
  // after a crash in step 1. No network unless there are such locks.
  Status EndLeftovers(Deadline deadline);

  // Creates a table that needs no DDL lock, and no definition, in one journal entry. A temporary
  // table is hidden, and is dropped after a restart.
  Status CreateBareTable(const std::string& name, const TableDefinition& definition,
                         std::uint64_t auto_increment, bool temporary);
  // Fails with kNoSuchTable if there is no such table. `keep_ms` is as in DdlIntent.
  Status DropTable(const std::string& name, OutagePolicy policy, std::uint64_t keep_ms = 0);
  // Queues a drop without a look at the store. The drop is refused later unless this server made
  // the table of that name, and the table's definition has this version.
  void QueueDrop(const std::string& name, const std::string& version, std::uint64_t keep_ms = 0);

  // The statements that a crash interrupted, and that have not been recovered. Their tables cannot
  // be opened or altered.
  std::vector<DdlIntent> Interrupted() const;
  bool AwaitsRecovery(const std::string& name) const;
  // Records that the SQL server's recovery is undoing an interrupted statement.
  void MarkRollingBack(DdlId id);
  // Step 3 for an interrupted statement, once the SQL server's recovery is over.
  Status Recover(DdlIntent intent, const Dictionary& dictionary);

  // As DdlTransaction::Find, for whichever running transaction knows the name.
  std::optional<TableId> FindInRunning(const PartitionPath& path) const;

  enum class Access : std::uint8_t { kRead, kWrite };
  // Waits until no other server's DDL lock forbids that access to the name, and returns the state
  // that shows this. No network if `state` shows it already.
  Result<Snapshot> AwaitAccess(Snapshot state, const std::string& name, Access access,
                               const LockWait& wait);

 private:
  Result<Snapshot> TakeLocks(DdlId id, const DdlRequest& request, const LockWait& wait);
  Result<Operations> PlanLocks(const Catalog& catalog, DdlId id, const DdlRequest& request,
                               std::vector<std::string>& warnings) const;
  Operations PlanStrayLocks(const Catalog& catalog) const;
  bool IsStray(const DdlLock& lock) const;
  DdlIntent NewDrop(const std::string& name, std::uint64_t keep_ms) const;
  std::vector<std::shared_ptr<DdlTransaction>> Running() const;

  Database& database_;
  LocalFile& file_;
  IntentLog& log_;
  const std::uint64_t store_id_at_start_;
  mutable std::mutex mutex_;  // Guards the members below.
  std::vector<DdlIntent> interrupted_;
  std::set<DdlId> beginning_;  // These may have their locks, and have no intent yet.
  std::map<DdlId, std::shared_ptr<DdlTransaction>> running_;
  std::set<DdlId> failed_to_end_;
};

}  // namespace coldbase::db
