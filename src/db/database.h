#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "db/background_thread.h"
#include "db/base_table/applier.h"
#include "db/compaction/compactor.h"
#include "db/ddl_manager.h"
#include "db/gc/garbage_collector.h"
#include "db/gc/generations.h"
#include "db/gc/ring_cleaner.h"
#include "db/identity/ownership.h"
#include "db/index/dead_ranges.h"
#include "db/index_builder.h"
#include "db/journal/logical_schemas.h"
#include "db/journal/run_store.h"
#include "db/txn/auto_increment.h"
#include "db/txn/lock_table.h"
#include "db/txn/prepared_set.h"
#include "db/txn/row_ids.h"
#include "db/txn/write_budget.h"

namespace coldbase::db {

// Whether a write failed because the store is full, or because this server is a copy of another.
// The store can still be read then.
inline bool IsWriteRefusal(const Status& status) {
  return status.Is(ErrorCode::kRefused) || status.Is(ErrorCode::kReadOnly);
}

// One server's use of one store. Thread-safe; its transactions must end before it does.
class Database {
 public:
  // Does not touch the store, so it succeeds while that is down. The settings must outlive it.
  // The other local files lie beside `local_file`, with other extensions. The `coldbase` command
  // passes an empty path, and then no local files are kept.
  static Result<std::unique_ptr<Database>> Open(std::unique_ptr<store::Store> store,
                                                const Settings& settings,
                                                const std::filesystem::path& local_file,
                                                std::unique_ptr<BaseStore> base_store = nullptr);
  Database(std::unique_ptr<store::Store> store, const Settings& settings,
           const std::filesystem::path& local_file, std::unique_ptr<LocalFile> file,
           std::unique_ptr<KnownStores> known_stores, std::unique_ptr<PreparedFile> prepared_file,
           std::unique_ptr<BaseStore> base_store);
  ~Database();

  ServerId server() const { return journal_.server(); }
  // The newest state that this server has seen. Null until the store has answered. No network.
  Snapshot Current() const { return journal_.Current(); }

  // Makes this server the owner of its store in the store's present state, whatever
  // Ownership::problem says.
  Status TakeOver();

  // Writes the pending DDL and the pending outcomes of prepared transactions to the journal. No
  // network if there are none.
  Status ApplyPending(Deadline deadline);
  // As Journal::Sync, after ApplyPending. If the store refuses those writes, this succeeds all the
  // same, and only the tables that they concern cannot be read.
  Result<Snapshot> Sync(Deadline deadline);
  Result<Snapshot> Sync() { return Sync(settings_.NewDeadline()); }
  // As Sync, but with no request while this server holds the read lease. So success does not show
  // that the store is available.
  Result<Snapshot> SyncToRead(Deadline deadline);
  Result<Snapshot> SyncToRead() { return SyncToRead(settings_.NewDeadline()); }

  // For a lookup that must not wait for an unavailable store. It reads the newest state if other
  // servers use the store, or with `even_alone`, and otherwise returns the last known state. After
  // a failure it fails at once, until some other call has had an answer from the store.
  Result<Snapshot> SyncBestEffort(bool even_alone = false);
  // Whether other servers may be using the store.
  bool shared() const { return settings_.shared || only_reads() || seen_others_; }

  // Returns the stored table that has the name. A DDL statement that is running on this server
  // renames tables only in memory until it ends, and those names count here. Fails with
  // kNoSuchTable if there is none. Uses the network only if it has to.
  Result<std::shared_ptr<const Table>> OpenTable(const std::string& name,
                                                 const std::string& partition = {});
  // Looks the name up in the last known state, as if the pending DDL had been published. No
  // network.
  std::optional<SqlTable> FindSqlTable(const std::string& name) const;
  Failure NoSuchTable(const std::string& name) const;

  Status TruncateTable(const TableRef& table);
  // The two halves of an in-place ALTER, which catalog/operation.h describes. ProposeDefinition
  // fails with kConflict if rows have changed since the new indexes were built. AdoptDefinition
  // returns the table with its new definition.
  Status ProposeDefinition(const TableRef& table, const TableDefinition& definition,
                           const std::string& version = {}, const BuiltIndexes& built = {});
  Result<std::shared_ptr<const Table>> AdoptDefinition(const Table& table);
  // Waits for the transactions that are now prepared on the table. An XA transaction holds no
  // metadata lock once its client has disconnected, so nothing else keeps DDL from losing its rows.
  Status AwaitPrepared(TableId table, const LockWait& wait);
  // Prefetches, in one request, the root block of every run in this index of these tables.
  Status Prefetch(std::span<const TableId> tables, std::uint32_t index);

  bool HasPendingDdl() const { return intent_log_.pending() && !only_reads(); }
  // Why the pending DDL is still waiting, if the last try to publish it failed.
  std::optional<Error> PendingDdlError() const { return intent_log_.publish_error(); }

  // One round of the background work other than compaction. True if there is more to do.
  Result<bool> RunMaintenance();

  const Settings& settings() const { return settings_; }
  const store::Store& store() const { return *store_; }
  Journal& journal() { return journal_; }
  RunStore& runs() { return runs_; }
  BaseTables& base_tables() { return base_tables_; }
  LogicalSchemas& logical_schemas() { return logical_schemas_; }
  Ownership& ownership() { return ownership_; }
  LockTable& locks() { return locks_; }
  AutoIncrement& auto_increment() { return auto_increment_; }
  RowIds& row_ids() { return row_ids_; }
  PreparedSet& prepared() { return prepared_; }
  DdlManager& ddl() { return ddl_; }
  Compactor& compactor() { return compactor_; }
  GarbageCollector& garbage_collector() { return garbage_collector_; }
  Generations& generations() { return generations_; }
  Applier& applier() { return applier_; }
  DeadRanges& dead_ranges() { return dead_ranges_; }
  WriteBudget& write_budget() { return write_budget_; }

 private:
  bool only_reads() const { return settings_.read_only || ownership_.only_reads(); }
  Journal::Observer MakeObserver();
  Status CheckNoUnfinishedWork() const;
  Status CollectGarbage();
  Status FreeSpaceInFullStore();
  void NoteForeignChange(const JournalEntry* entry, const Catalog& catalog);

  std::unique_ptr<store::Store> store_;
  const Settings& settings_;
  std::unique_ptr<LocalFile> file_;
  Ownership ownership_;
  LockTable locks_;
  Journal journal_;
  RunStore runs_;
  BaseTables base_tables_;
  LogicalSchemas logical_schemas_{journal_};
  IntentLog intent_log_;
  AutoIncrement auto_increment_;
  RowIds row_ids_;
  PreparedSet prepared_;
  Compactor compactor_;
  GarbageCollector garbage_collector_;
  Generations generations_;
  Applier applier_;
  RingCleaner ring_cleaner_{journal_, runs_, ownership_};
  DeadRanges dead_ranges_;
  WriteBudget write_budget_;
  DdlManager ddl_{*this, *file_, intent_log_};
  std::atomic<bool> seen_others_ = false;
  // The last SyncBestEffort failed, and no Sync has succeeded since.
  std::atomic<bool> unavailable_ = false;
  std::mutex unavailable_mutex_;
  Error unavailable_error_;
  Deadline next_poll_;
  std::optional<BackgroundThread> heartbeat_thread_;
  std::optional<BackgroundThread> read_lease_thread_;
  std::optional<BackgroundThread> maintenance_thread_;
  std::optional<BackgroundThread> compaction_thread_;
  std::optional<BackgroundThread> apply_thread_;
};

}  // namespace coldbase::db
