#include "db/database.h"

#include <fmt/core.h>

#include <thread>

#include "base/crash_point.h"
#include "base/guard.h"

namespace coldbase::db {
namespace {

// For work that nobody waits for, so that it does not hold up a shutdown.
constexpr std::chrono::seconds kBackgroundTimeout(5);
constexpr std::chrono::milliseconds kPreparedPoll(20);
constexpr std::chrono::seconds kBestEffortTimeout(1);
constexpr std::chrono::seconds kSharedBestEffortTimeout(10);
constexpr std::chrono::seconds kPollInterval(1);
constexpr std::chrono::seconds kRenewalTimeout(1);

std::filesystem::path WithExtension(std::filesystem::path local_file, const char* extension) {
  return local_file.empty() ? local_file : local_file.replace_extension(extension);
}

Status CheckUnprepared(const Catalog& catalog, const TableRef& table) {
  CB_TRY(catalog.Resolve(table));
  return catalog.PreparedOn(table.id).empty() ? Status() : HeldByPrepared();
}

}  // namespace

Result<std::unique_ptr<Database>> Database::Open(std::unique_ptr<store::Store> store,
                                                 const Settings& settings,
                                                 const std::filesystem::path& local_file,
                                                 std::unique_ptr<BaseStore> base_store) {
  CB_ASSIGN(auto known, KnownStores::Open(local_file));
  CB_ASSIGN(auto prepared, PreparedFile::Open(WithExtension(local_file, ".prepared")));
  // A copy of a data directory that has discarded its identity is a new server. The prepared
  // transactions in its file belong to the original server, which will finish them.
  if (known->identity_discarded()) {
    for (const bool decided : {false, true}) {
      for (const PreparedRecord& record : prepared->Records(decided)) prepared->Remove(record.id);
    }
    CB_TRY(prepared->Save());
  }
  CB_ASSIGN(auto file, OpenIdentity(local_file, settings, *known, !prepared->empty()));
  return std::make_unique<Database>(std::move(store), settings, local_file, std::move(file),
                                    std::move(known), std::move(prepared), std::move(base_store));
}

Database::Database(std::unique_ptr<store::Store> store, const Settings& settings,
                   const std::filesystem::path& local_file, std::unique_ptr<LocalFile> file,
                   std::unique_ptr<KnownStores> known_stores,
                   std::unique_ptr<PreparedFile> prepared_file,
                   std::unique_ptr<BaseStore> base_store)
    : store_(std::move(store)),
      settings_(settings),
      file_(std::move(file)),
      ownership_(*store_, settings, *file_, std::move(known_stores)),
      locks_(settings.row_lock_bytes),
      journal_(*store_, settings, file_->Get().server, MakeObserver()),
      runs_(*store_, settings, journal_),
      base_tables_(std::move(base_store), runs_.reader()),
      intent_log_(*file_, journal_),
      auto_increment_(journal_, settings),
      row_ids_(journal_, settings),
      prepared_(std::move(prepared_file), journal_, locks_),
      compactor_(journal_, runs_),
      garbage_collector_(journal_, runs_, ownership_, WithExtension(local_file, ".timers")),
      generations_(journal_, settings, WithExtension(local_file, ".generations")),
      applier_(journal_, runs_, base_tables_),
      next_poll_(Deadline::Clock::now()) {
  if (!settings.background) return;
  maintenance_thread_.emplace([this](const std::stop_token& /*stop*/) { return RunMaintenance(); });
  if (settings.read_only) return;
  heartbeat_thread_.emplace([this](const std::stop_token& /*stop*/) -> Result<bool> {
    if (journal_.Current()) CB_TRY(ownership_.Heartbeat());
    return false;
  });
  if (!settings.shared && !settings.private_store) {
    read_lease_thread_.emplace([this](const std::stop_token& /*stop*/) -> Result<bool> {
      // After a failure the readers ask the store themselves, and report what is wrong.
      static_cast<void>(journal_.RenewReadLease(settings_.NewDeadline().AtMost(kRenewalTimeout)));
      return false;
    });
  }
  compaction_thread_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (!journal_.Current() || only_reads()) return false;
    return compactor_.CompactOne([&] { return stop.stop_requested(); });
  });
  if (!base_tables_.available()) return;
  apply_thread_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (!journal_.Current() || only_reads()) return false;
    // Appending a journal entry checks that this server may write. The applier writes and deletes
    // HBase tables without an entry, so the check is made here.
    CB_TRY(ownership_.CheckMayWrite(settings_.NewDeadline().AtMost(kBackgroundTimeout)));
    CB_TRY(applier_.CatchUp([&] { return stop.stop_requested(); }));
    return false;
  });
}

Database::~Database() {
  for (auto* worker :
       {&maintenance_thread_, &apply_thread_, &heartbeat_thread_, &read_lease_thread_}) {
    if (*worker) (*worker)->RequestStop();
  }
  compaction_thread_.reset();
  apply_thread_.reset();
  maintenance_thread_.reset();
  heartbeat_thread_.reset();
  read_lease_thread_.reset();
  if (only_reads() || !journal_.Current()) return;
  // If any of this fails, the next start recovers as after a crash.
  const Deadline deadline = settings_.NewDeadline().AtMost(kBackgroundTimeout);
  static_cast<void>(CatchExceptions([&]() -> Status {
    garbage_collector_.SaveTimers();
    CB_TRY(auto_increment_.ReleaseUnused(deadline));
    CB_TRY(applier_.Record(deadline));
    CB_TRY(logical_schemas_.StoreQueued(deadline));
    CB_TRY(ddl_.EndLeftovers(deadline));
    CB_TRY(ApplyPending(deadline));
    if (!journal_.HasUncoveredWrites()) return {};
    CB_TRY(Sync(deadline));
    CB_TRY(ownership_.CheckMayWrite(deadline));
    return journal_.Checkpoint();
  }));
  static_cast<void>(CatchExceptions([&] { return intent_log_.Compact(); }));
  static_cast<void>(CatchExceptions([&] { return ownership_.Release(deadline); }));
}

Journal::Observer Database::MakeObserver() {
  return {
      .open_store = [this](Deadline deadline) { return ownership_.OpenStore(deadline); },
      .check_loaded =
          [this](const Catalog& catalog) {
            return ownership_.CheckLoaded(catalog, settings_.NewDeadline());
          },
      .check_may_write = [this](Deadline deadline) -> Result<bool> {
        CB_TRY(ownership_.CheckMayWrite(deadline));
        return ownership_.TakeLeaseExpiredFlag();
      },
      .identity_lease_end = [this] { return ownership_.LeaseEnd(); },
      .advancing = [this](const Catalog& catalog) { ownership_.RecordPosition(catalog); },
      .changed_elsewhere = [this](const JournalEntry* entry,
                                  const Catalog& catalog) { NoteForeignChange(entry, catalog); }};
}

void Database::NoteForeignChange(const JournalEntry* entry, const Catalog& catalog) {
  if (entry != nullptr && entry->server != server()) seen_others_ = true;
  // An entry with this server's identity from another session may mean that another process has
  // taken the lease, and so may entries that were skipped. The local clock cannot rule that out,
  // because it stands still while a machine is paused. So the next check must ask the store.
  if (entry == nullptr || (entry->server == server() && entry->session != journal_.session())) {
    ownership_.Invalidate();
  }
  locks_.NoteForeignChange(entry, catalog);
  prepared_.FollowCatalog(catalog);
}

// A takeover is refused while the original server has unfinished DDL or prepared transactions. The
// copy of its data directory may lack their records, and would finish them wrongly or never.
Status Database::CheckNoUnfinishedWork() const {
  const Snapshot state = journal_.Current();
  bool holds = false;
  state->ddl_locks.ForEach([&](const std::string& /*name*/, const DdlLock& ddl_lock) {
    holds |= ddl_lock.server == server();
  });
  state->prepared.ForEach(
      [&](std::uint64_t /*id*/, const auto& prepared) { holds |= prepared->server == server(); });
  if (!holds) return {};
  return Fail(ErrorCode::kRefused,
              fmt::format("the original stopped in the middle of DDL or of a commit; end that with "
                          "`coldbase store release --server {:016x}`, and take over again",
                          server()));
}

Status Database::TakeOver() {
  const Deadline deadline = Deadline::After(
      std::chrono::milliseconds(settings_.timeout_ms + 2 * settings_.identity_lease_ms));
  ownership_.set_taking_over(true);
  const Status opened = CatchExceptions([&]() -> Status {
    CB_TRY(journal_.Sync(deadline));
    return {};
  });
  ownership_.set_taking_over(false);
  CB_TRY(opened);
  return ownership_.TakeOver(deadline, [this]() -> Status {
    CB_TRY(CheckNoUnfinishedWork());
    // The intent records came with the copied data directory. The original server has finished
    // those statements, and the tables may have changed since.
    return intent_log_.Discard();
  });
}

Status Database::ApplyPending(Deadline deadline) {
  if (settings_.read_only) return {};
  if (prepared_.overdue()) CB_TRY(prepared_.Apply(deadline));
  return intent_log_.pending() ? intent_log_.Publish(deadline) : Status();
}

Result<Snapshot> Database::Sync(Deadline deadline) {
  if (Status applied = ApplyPending(deadline); !applied && !IsWriteRefusal(applied))
    return Fail(applied.error());
  CB_ASSIGN(Snapshot state, journal_.Sync(deadline));
  // kMissing means that the store has lost this server's journal or has been restored to an older
  // state. Other servers may have written to it since, so even reads are refused.
  if (const auto problem = ownership_.problem(); problem && problem->code == ErrorCode::kMissing)
    return Fail(*problem);
  if (unavailable_) unavailable_ = false;
  return state;
}

Result<Snapshot> Database::SyncToRead(Deadline deadline) {
  if (!prepared_.overdue() && !intent_log_.pending() && !ownership_.problem()) {
    if (Snapshot state = journal_.CurrentUnderReadLease()) return state;
  }
  return Sync(deadline);
}

Result<Snapshot> Database::SyncBestEffort(bool even_alone) {
  const bool pending = intent_log_.pending();
  if (Snapshot state = journal_.Current(); state && !pending && !shared() && !even_alone)
    return state;
  if (unavailable_) {
    const std::scoped_lock lock(unavailable_mutex_);
    return Fail(unavailable_error_);
  }
  Result<Snapshot> state = SyncToRead(
      settings_.NewDeadline().AtMost(shared() ? kSharedBestEffortTimeout : kBestEffortTimeout));
  if (!state) {
    const std::scoped_lock lock(unavailable_mutex_);
    unavailable_error_ = state.error();
    unavailable_ = true;
  }
  return state;
}

Failure Database::NoSuchTable(const std::string& name) const {
  return Fail(ErrorCode::kNoSuchTable,
              fmt::format("{} has no table {}; check hbase_uri and hbase_namespace",
                          store_->Describe(), name));
}

Result<std::shared_ptr<const Table>> Database::OpenTable(const std::string& name,
                                                         const std::string& partition) {
  if (const std::optional<TableId> id = ddl_.FindInRunning({name, partition})) {
    const Snapshot state = journal_.Current();
    // A drop needs no DDL lock, so it may have landed since the statement began. The catalog then
    // still has the table for an undrop, but nobody may use it.
    const Table* table = state->Find(*id);
    if (table == nullptr || table->dropped) return NoSuchTable(name);
    return *state->tables.Find(*id);
  }
  if (ddl_.AwaitsRecovery(name)) return DdlUnfinished(name);
  Snapshot state = journal_.Current();
  if (intent_log_.pending() || !state || state->FindByName(name, partition) == nullptr) {
    CB_ASSIGN(state, Sync());
  }
  // Sync succeeds even if the store refuses the pending DDL. The name must then not lead to the
  // table that had it before.
  if (intent_log_.HasPendingOn(*state, name)) {
    if (const Status applied = ApplyPending(settings_.NewDeadline()); !applied)
      return WithContext("a rename or a drop of this table is waiting", applied.error());
  }
  // Another thread may just have published the intent. It removes the intent from the log only
  // after the catalog has the change, so reading the catalog after the log cannot miss both.
  state = journal_.Current();
  const Table* table = state->FindByName(name, partition);
  if (table == nullptr) return NoSuchTable(name);
  return *state->tables.Find(table->id);
}

// If an intent is published during the lookup, its change is neither in the catalog that was read
// nor in the log. So the lookup is repeated until the catalog has stayed the same throughout.
std::optional<SqlTable> Database::FindSqlTable(const std::string& name) const {
  while (const Snapshot state = journal_.Current()) {
    std::optional<SqlTable> table = intent_log_.FindAfterPending(*state, name);
    if (journal_.Current() == state) return table;
  }
  return std::nullopt;
}

Status Database::TruncateTable(const TableRef& table) {
  const Deadline deadline = settings_.NewDeadline();
  CB_TRY(Sync(deadline));
  const auto truncate = [&](const Catalog& catalog) -> Result<Operations> {
    CB_TRY(CheckUnprepared(catalog, table));
    if (const DdlLock* ddl_lock = catalog.DdlLockAgainst(server(), catalog.Find(table.id)->name))
      return DdlLocked(ErrorCode::kLockTimeout, *ddl_lock);
    return Operations{db::TruncateTable{table.id}};
  };
  CB_TRY(journal_.Submit({truncate}, deadline));
  return {};
}

Status Database::ProposeDefinition(const TableRef& table, const TableDefinition& definition,
                                   const std::string& version, const BuiltIndexes& built) {
  const auto propose = [&](const Catalog& catalog) -> Result<Operations> {
    CB_TRY(CheckUnprepared(catalog, table));
    CB_TRY(built.CheckCurrent(catalog, table.id));
    return Operations{db::ProposeDefinition{table.id, definition, version, built.indexes}};
  };
  CrashPoint("proposing");
  CB_TRY(journal_.SubmitHarmless({propose}, settings_.NewDeadline()));
  return {};
}

Result<std::shared_ptr<const Table>> Database::AdoptDefinition(const Table& table) {
  if (table.MustDrainToAdopt()) CB_TRY(applier_.Drain(table.id, nullptr));
  const auto adopt = [&](const Catalog& catalog) -> Result<Operations> {
    const Table* now = catalog.Find(table.id);
    // Another session has adopted the definition in the meantime.
    if (now == nullptr || now->defined_at != table.defined_at) return Operations();
    CB_TRY(CheckUnprepared(catalog, {table.id, table.defined_at}));
    if (now->MustDrainToAdopt()) return TableChanged();
    return Operations{db::AdoptDefinition{table.id}};
  };
  CB_ASSIGN(const Snapshot state, journal_.SubmitHarmless({adopt}, settings_.NewDeadline()));
  const auto* adopted = state->tables.Find(table.id);
  if (adopted == nullptr) return TableChanged();
  return *adopted;
}

Status Database::AwaitPrepared(TableId table, const LockWait& wait) {
  Snapshot state = journal_.Current();
  if (!state) return {};
  const Deadline deadline = Deadline::After(wait.timeout);
  for (const std::uint64_t id : state->PreparedOn(table)) {
    while (true) {
      CB_ASSIGN(state, Sync());
      if (state->prepared.Find(id) == nullptr) break;
      if (deadline.Expired()) return HeldByPrepared();
      if (wait.interrupted && wait.interrupted()) return InterruptedError();
      std::this_thread::sleep_for(kPreparedPoll);
    }
  }
  return {};
}

Status Database::Prefetch(std::span<const TableId> tables, std::uint32_t index) {
  const Snapshot state = journal_.Current();
  std::vector<BlockRequest> roots;
  for (const TableId id : tables) {
    const Table* table = state->Find(id);
    if (table == nullptr || index >= table->indexes.size()) continue;
    const std::size_t columns = table->definition->indexes[index].schema.columns.size();
    for (const Layer& layer : table->indexes[index]) {
      if (layer.run) roots.push_back(BlockRequest::RootOf(*layer.run, columns));
    }
  }
  return runs_.reader().PrefetchUncached(std::move(roots));
}

Status Database::CollectGarbage() {
  const Deadline deadline = settings_.NewDeadline().AtMost(kBackgroundTimeout);
  CB_TRY(ownership_.CheckMayWrite(deadline));
  CB_TRY(ApplyPending(deadline));
  return garbage_collector_.Reclaim();
}

// A store that has reached its quota takes no journal entry, not even one that would free space. A
// server that has the store to itself knows without an entry which tables are gone for good.
Status Database::FreeSpaceInFullStore() {
  CB_ASSIGN(const bool alone, ownership_.IsSoleOwner(settings_.NewDeadline()));
  if (!alone || shared()) return {};
  std::vector<TableId> dropped;
  if (intent_log_.pending()) {
    CB_ASSIGN(dropped, intent_log_.FindFinalDrops(settings_.drop_retention_ms == 0));
  }
  return garbage_collector_.DeleteWithoutEntry(dropped);
}

Result<bool> Database::RunMaintenance() {
  const Status saved = prepared_.Save();
  // A shared store is polled even while this server is idle. Otherwise the other servers would
  // overwrite journal entries that it has not read, and it would have to reload the checkpoint.
  if (intent_log_.pending() || prepared_.overdue() || !journal_.Current() || unavailable_ ||
      (shared() && next_poll_.Expired())) {
    CB_TRY(Sync(settings_.NewDeadline().AtMost(kBackgroundTimeout)));
    next_poll_ = Deadline::After(kPollInterval);
  }
  if (only_reads()) return false;
  const Status ended = ddl_.EndLeftovers(settings_.NewDeadline().AtMost(kBackgroundTimeout));
  // Garbage collection comes first. In a store that has reached its quota the later steps fail, and
  // only deleting blocks frees space.
  if (const Status collected = CollectGarbage(); !collected) {
    if (collected.Is(ErrorCode::kRefused)) CB_TRY(FreeSpaceInFullStore());
    return Fail(collected.error());
  }
  CB_TRY(applier_.Record(settings_.NewDeadline()));
  CB_TRY(logical_schemas_.StoreQueued(settings_.NewDeadline()));
  if (garbage_collector_.SweepIsDue()) {
    CB_TRY(garbage_collector_.DropAbandonedTables());
    CB_TRY(garbage_collector_.Sweep());
  }
  if (journal_.CheckpointIsDue()) CB_TRY(journal_.Checkpoint());
  CB_ASSIGN(const bool flushed, compactor_.FlushOne());
  CB_TRY(saved);
  CB_TRY(ended);
  CB_ASSIGN(const bool cleaning, ring_cleaner_.CleanSome());
  return flushed || cleaning;
}

}  // namespace coldbase::db
