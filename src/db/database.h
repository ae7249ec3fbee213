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
#include "db/ddl_locks.h"
#include "db/gc/garbage_collector.h"
#include "db/identity/ownership.h"
#include "db/journal/logical_schemas.h"
#include "db/journal/run_store.h"
#include "db/local/name_queue.h"
#include "db/txn/auto_increment.h"
#include "db/txn/lock_table.h"
#include "db/txn/prepared_set.h"
#include "db/txn/row_ids.h"

namespace coldbase::db {

// How a rename or a drop treats a store that does not answer.
enum class OutagePolicy : std::uint8_t {
  kFail,       // It fails, and nothing has changed.
  kQueue,      // It is tried, and otherwise queued. Needs a store that has answered before.
  kQueueOnly,  // As kQueue, for a caller who has just seen the store fail.
  kUnchecked,  // It is only queued: the table may well be gone or renamed already.
};

// Whether a write failed because the store is full, or because this server is a copy. Reads go on.
inline bool IsWriteRefusal(const Status& status) {
  return status.Is(ErrorCode::kRefused) || status.Is(ErrorCode::kReadOnly);
}

// One server's use of one store. Thread-safe; its transactions must end before it does.
class Database {
 public:
  // Does not touch the store, so it succeeds while that is down. The settings must outlive it.
  // The other local files lie beside `local_file`, with other extensions. An empty path keeps none,
  // for a command.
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

  // Makes this server the owner of its store as that is now, whatever Ownership::problem says.
  Status TakeOver();

  // Appends the renames, drops and outcomes that are queued. No network if there are none.
  Status ApplyPending(Deadline deadline);
  // As Journal::Sync, with every queued rename, drop and outcome applied. If those writes are
  // refused it succeeds all the same, and only the tables that they concern cannot be read.
  Result<Snapshot> Sync(Deadline deadline);
  Result<Snapshot> Sync() { return Sync(settings_.NewDeadline()); }

  // For a question that must not wait for a store that is away. It gives the newest state if other
  // servers use the store or with `even_alone`, and otherwise the last known. After a failure it
  // fails at once, until the store has answered somebody else.
  Result<Snapshot> SyncBestEffort(bool even_alone = false);
  // Whether other servers may be using the store.
  bool shared() const { return settings_.shared || only_reads() || seen_others_; }

  // kNoSuchTable if there is none. Uses the network only if it has to.
  Result<std::shared_ptr<const Table>> OpenTable(const std::string& name);
  // Null if none is known to have this name, or to get it from the queue. No network.
  std::shared_ptr<const Table> FindTable(const std::string& name) const;
  // Whether this server is known to have made a table that has this name. No network.
  bool Made(const std::string& name) const;

  Status CreateTable(const std::string& name, const TableDefinition& definition,
                     std::uint64_t auto_increment, bool temporary = false);
  Status TruncateTable(const TableRef& table);
  // See the operations of these names. Adopting returns the table as it is afterwards.
  Status ProposeDefinition(const TableRef& table, const TableDefinition& definition,
                           const std::string& version = {});
  Result<std::shared_ptr<const Table>> AdoptDefinition(const Table& table);
  // Waits for the transactions that are now prepared on the table. They hold no metadata lock once
  // their client has left, and DDL would lose their rows.
  Status AwaitPrepared(TableId table, const LockWait& wait);
  Status AwaitPrepared(const std::string& name, const LockWait& wait) {
    return AwaitPrepared(names_.Lookup(name).table, wait);
  }
  // Reads ahead, in one request, what reading this index of each table starts with.
  Status Prefetch(std::span<const TableId> tables, std::uint32_t index);
  // kNoSuchTable if there is no such table.
  Status DropTable(const std::string& name, OutagePolicy policy);
  Status RenameTable(const std::string& from, const std::string& to, OutagePolicy policy,
                     bool displaces = false);
  // Either of them, in full. The token, store and table are filled in here.
  Status ChangeName(NameChange change, OutagePolicy policy);

  bool HasPendingDdl() const { return names_.pending() && !only_reads(); }
  // Why the queued renames and drops are still waiting, if the last try at them failed.
  std::optional<Error> PendingDdlError() const { return names_.held_up(); }

  // One round of the background work other than merging runs. True if there is more to do.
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
  DdlLocks& ddl_locks() { return ddl_locks_; }
  Compactor& compactor() { return compactor_; }
  GarbageCollector& garbage_collector() { return garbage_collector_; }
  Applier& applier() { return applier_; }

 private:
  bool only_reads() const { return settings_.read_only || ownership_.only_reads(); }
  Journal::Observer MakeObserver();
  Status CheckNothingHeld() const;
  Status CollectGarbage();
  Status FreeSpaceInFullStore();
  void NoteChange(const JournalEntry* entry, const Catalog& catalog);
  Failure NoSuchTable(const std::string& name) const;

  std::unique_ptr<store::Store> store_;
  const Settings& settings_;
  std::unique_ptr<LocalFile> file_;
  const std::uint64_t store_id_at_start_;
  Ownership ownership_;
  LockTable locks_;
  Journal journal_;
  RunStore runs_;
  BaseTables base_tables_;
  LogicalSchemas logical_schemas_{journal_};
  NameQueue names_;
  AutoIncrement auto_increment_;
  RowIds row_ids_;
  PreparedSet prepared_;
  Compactor compactor_;
  GarbageCollector garbage_collector_;
  Applier applier_;
  DdlLocks ddl_locks_{*this};
  std::atomic<bool> seen_others_ = false;
  std::atomic<bool> unavailable_ =
      false;  // The last Glance failed, and nothing has succeeded since.
  std::mutex unavailable_mutex_;
  Error unavailable_error_;
  Deadline next_look_;
  std::optional<BackgroundThread> heartbeat_thread_;
  std::optional<BackgroundThread> maintenance_thread_;
  std::optional<BackgroundThread> compaction_thread_;
  std::optional<BackgroundThread> apply_thread_;
};

}  // namespace coldbase::db
