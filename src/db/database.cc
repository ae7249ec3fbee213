#include "db/database.h"

#include <fmt/core.h>

#include <thread>

#include "base/crash_point.h"
#include "base/guard.h"
#include "base/log.h"
#include "base/random.h"

namespace coldbase::db {
namespace {

// For work that nobody waits for, so that it does not hold up a shutdown.
constexpr std::chrono::seconds kBriefTry(5);
constexpr std::chrono::milliseconds kPreparedPoll(20);
constexpr std::chrono::seconds kBestEffortTimeout(1);
constexpr std::chrono::seconds kSharedBestEffortTimeout(10);
constexpr std::chrono::seconds kLookInterval(1);

std::filesystem::path Beside(std::filesystem::path local_file, const char* extension) {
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
  CB_ASSIGN(auto prepared, PreparedFile::Open(Beside(local_file, ".prepared")));
  // A copy that becomes a new server leaves the prepared transactions to the original.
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
      store_id_at_start_(file_->Get().store_id),
      ownership_(*store_, settings, *file_, std::move(known_stores)),
      locks_(settings.row_lock_bytes),
      journal_(*store_, settings, file_->Get().server, MakeObserver()),
      runs_(*store_, settings, journal_),
      base_tables_(std::move(base_store), runs_.reader()),
      names_(*file_, journal_),
      auto_increment_(journal_, settings),
      row_ids_(journal_, settings),
      prepared_(std::move(prepared_file), journal_, locks_),
      compactor_(journal_, runs_),
      garbage_collector_(journal_, runs_, ownership_, Beside(local_file, ".timers")),
      applier_(journal_, runs_, base_tables_),
      next_look_(Deadline::Clock::now()) {
  if (!settings.background) return;
  maintenance_thread_.emplace([this](const std::stop_token& /*stop*/) { return RunMaintenance(); });
  if (settings.read_only) return;
  heartbeat_thread_.emplace([this](const std::stop_token& /*stop*/) -> Result<bool> {
    if (journal_.Current()) CB_TRY(ownership_.Heartbeat());
    return false;
  });
  compaction_thread_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (!journal_.Current() || only_reads()) return false;
    return compactor_.CompactOne([&] { return stop.stop_requested(); });
  });
  if (!base_tables_.available()) return;
  apply_thread_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (!journal_.Current() || only_reads()) return false;
    // It writes and deletes HBase tables, which no journal entry would stop.
    CB_TRY(ownership_.CheckMayWrite(settings_.NewDeadline().AtMost(kBriefTry)));
    CB_TRY(applier_.CatchUp([&] { return stop.stop_requested(); }));
    return false;
  });
}

Database::~Database() {
  for (auto* worker : {&maintenance_thread_, &apply_thread_, &heartbeat_thread_}) {
    if (*worker) (*worker)->RequestStop();
  }
  compaction_thread_.reset();
  apply_thread_.reset();
  maintenance_thread_.reset();
  heartbeat_thread_.reset();
  if (only_reads() || !journal_.Current()) return;
  // Failing costs no more than a crash does.
  const Deadline deadline = settings_.NewDeadline().AtMost(kBriefTry);
  static_cast<void>(Guarded([&]() -> Status {
    garbage_collector_.SaveTimers();
    CB_TRY(auto_increment_.ReleaseUnused(deadline));
    CB_TRY(applier_.Record(deadline));
    CB_TRY(logical_schemas_.StoreQueued(deadline));
    CB_TRY(ddl_locks_.Lift(deadline));
    if (!journal_.HasUncoveredWrites()) return {};
    CB_TRY(Sync(deadline));
    CB_TRY(ownership_.CheckMayWrite(deadline));
    return journal_.Checkpoint();
  }));
  static_cast<void>(Guarded([&] { return ownership_.Release(deadline); }));
}

Journal::Observer Database::MakeObserver() {
  return {.open_store = [this](Deadline deadline) { return ownership_.OpenStore(deadline); },
          .check_loaded =
              [this](const Catalog& catalog) {
                return ownership_.CheckLoaded(catalog, settings_.NewDeadline());
              },
          .check_may_write = [this](Deadline deadline) -> Result<bool> {
            CB_TRY(ownership_.CheckMayWrite(deadline));
            return ownership_.TakeLapse();
          },
          .advancing = [this](const Catalog& catalog) { ownership_.Remember(catalog); },
          .changed_elsewhere = [this](const JournalEntry* entry,
                                      const Catalog& catalog) { NoteChange(entry, catalog); }};
}

void Database::NoteChange(const JournalEntry* entry, const Catalog& catalog) {
  if (entry != nullptr && entry->server != server()) seen_others_ = true;
  // A paused machine's clock may stand still, so its lease can be gone with time left on it.
  if (entry == nullptr || (entry->server == server() && entry->session != journal_.session())) {
    ownership_.Invalidate();
  }
  locks_.NoteForeignChange(entry, catalog);
  prepared_.Mirror(catalog);
}

// An older data directory knows nothing of the DDL and the commits that the original left half
// done, and would finish them wrongly or never.
Status Database::CheckNothingHeld() const {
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
  const Status opened = Guarded([&]() -> Status {
    CB_TRY(journal_.Sync(deadline));
    return {};
  });
  ownership_.set_taking_over(false);
  CB_TRY(opened);
  return ownership_.TakeOver(deadline, [this]() -> Status {
    CB_TRY(CheckNothingHeld());
    // The original has applied these long ago, and the names may mean other tables by now.
    return names_.Discard();
  });
}

Status Database::ApplyPending(Deadline deadline) {
  if (settings_.read_only) return {};
  if (prepared_.overdue()) CB_TRY(prepared_.Apply(deadline));
  return names_.pending() ? names_.Apply(deadline) : Status();
}

Result<Snapshot> Database::Sync(Deadline deadline) {
  if (Status applied = ApplyPending(deadline); !applied && !IsWriteRefusal(applied))
    return Fail(applied.error());
  CB_ASSIGN(Snapshot state, journal_.Sync(deadline));
  // The store has been put back under this server, and others may have written to it since.
  if (const auto problem = ownership_.problem(); problem && problem->code == ErrorCode::kMissing)
    return Fail(*problem);
  if (unavailable_) unavailable_ = false;
  return state;
}

Result<Snapshot> Database::SyncBestEffort(bool even_alone) {
  const bool queued = names_.pending();
  if (Snapshot state = journal_.Current(); state && !queued && !shared() && !even_alone)
    return state;
  if (unavailable_) {
    const std::scoped_lock lock(unavailable_mutex_);
    return Fail(unavailable_error_);
  }
  Result<Snapshot> state = Sync(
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

Result<std::shared_ptr<const Table>> Database::OpenTable(const std::string& name) {
  // In this order: the queue is marked empty only after the state has it.
  const bool queued = names_.pending();
  Snapshot state = journal_.Current();
  if (queued || !state || state->FindByName(name) == nullptr) {
    CB_ASSIGN(state, Sync());
  }
  // The store may be refusing the queue. Then the name must not lead to the table that had it.
  if (queued && names_.pending() && FindTable(name).get() != state->FindByName(name)) {
    if (const Status applied = ApplyPending(settings_.NewDeadline()); !applied)
      return Within("a rename or a drop of this table is waiting", applied.error());
    state = journal_.Current();
  }
  const Table* table = state->FindByName(name);
  if (table == nullptr) return NoSuchTable(name);
  return *state->tables.Find(table->id);
}

std::shared_ptr<const Table> Database::FindTable(const std::string& name) const {
  const auto [state, id] = names_.Lookup(name);
  return id == 0 ? nullptr : *state->tables.Find(id);
}

bool Database::Made(const std::string& name) const {
  const std::shared_ptr<const Table> table = FindTable(name);
  return table && table->creator == server();
}

Status Database::CreateTable(const std::string& name, const TableDefinition& definition,
                             std::uint64_t auto_increment, bool temporary) {
  const Deadline deadline = settings_.NewDeadline();
  if (names_.pending()) CB_TRY(names_.Apply(deadline));
  const TableId id = RandomId();
  const auto create = [&](const Catalog& catalog) -> Result<Operations> {
    if (catalog.FindByName(name) != nullptr) return NameTaken(name);
    return Operations{db::CreateTable{id, name, definition, auto_increment, temporary}};
  };
  const auto state = journal_.Submit({create}, deadline);
  CrashPoint("created");
  if (state) return {};
  // Taking it back, whether or not it landed, makes this a plain failure.
  if (state.Is(ErrorCode::kUnknownOutcome)) CB_TRY(names_.Push({.from = name, .table = id}, true));
  return Fail(WithoutDoubt(state.error()));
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
                                   const std::string& version) {
  const auto propose = [&](const Catalog& catalog) -> Result<Operations> {
    CB_TRY(CheckUnprepared(catalog, table));
    return Operations{db::ProposeDefinition{table.id, definition, version}};
  };
  CrashPoint("proposing");
  CB_TRY(journal_.SubmitHarmless({propose}, settings_.NewDeadline()));
  return {};
}

Result<std::shared_ptr<const Table>> Database::AdoptDefinition(const Table& table) {
  // A new mapping may read the columns of earlier commits quite differently.
  const bool remaps = table.base() != nullptr && table.base()->remappable;
  if (remaps) CB_TRY(applier_.Drain(table.id, nullptr));
  const auto adopt = [&](const Catalog& catalog) -> Result<Operations> {
    const Table* now = catalog.Find(table.id);
    // Somebody else has been quicker.
    if (now == nullptr || now->defined_at != table.defined_at) return Operations();
    CB_TRY(CheckUnprepared(catalog, {table.id, table.defined_at}));
    if (remaps && !now->indexes.front().empty()) return TableChanged();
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
      if (wait.interrupted && wait.interrupted()) return Stopped();
      std::this_thread::sleep_for(kPreparedPoll);
    }
  }
  return {};
}

Status Database::Prefetch(std::span<const TableId> tables, std::uint32_t index) {
  const Snapshot state = journal_.Current();
  std::vector<BlockReader::PrefetchRequest> roots;
  for (const TableId id : tables) {
    const Table* table = state->Find(id);
    if (table == nullptr || index >= table->indexes.size()) continue;
    for (const Layer& layer : table->indexes[index]) {
      if (layer.run) roots.push_back(BlockReader::PrefetchRequest::RootOf(*layer.run));
    }
  }
  return runs_.reader().Prefetch(roots);
}

Status Database::DropTable(const std::string& name, OutagePolicy policy) {
  return ChangeName({.from = name}, policy);
}

Status Database::RenameTable(const std::string& from, const std::string& to, OutagePolicy policy,
                             bool displaces) {
  return ChangeName({.from = from, .to = to, .displaces = displaces}, policy);
}

Status Database::ChangeName(NameChange change, OutagePolicy policy) {
  CrashPoint("naming");
  if (policy == OutagePolicy::kUnchecked) {
    // The crash was on the store last used, whichever the server is pointed at now. A server that
    // has never reached one has no tables.
    change.store_id = store_id_at_start_ != 0 ? store_id_at_start_ : file_->Get().store_id;
    change.cautious |= settings_.shared;
    if (change.store_id != 0) CB_TRY(names_.Push(std::move(change), true));
    return {};
  }
  if (policy == OutagePolicy::kQueueOnly && !journal_.Current()) {
    return Fail(ErrorCode::kUnreachable, store_->Describe() + " has not answered yet");
  }
  const Deadline deadline = settings_.NewDeadline();
  if (policy == OutagePolicy::kFail || !journal_.Current()) CB_TRY(Sync(deadline));
  if (policy != OutagePolicy::kQueueOnly) {
    // A copy must not queue what a later takeover would then apply. In a full store only a drop is
    // worth queueing, since it frees space.
    Status may = ownership_.CheckMayWrite(deadline);
    if (may.Is(ErrorCode::kReadOnly)) return may;
    if (may.Is(ErrorCode::kRefused) && policy == OutagePolicy::kFail && !change.to.empty())
      return may;
  }
  change.table =
      change.whole ? names_.LookupAnyPart(change.from) : names_.Lookup(change.from).table;
  if (change.table == 0) return NoSuchTable(change.from);
  if (!change.to.empty() && !change.displaces && names_.Lookup(change.to).table != 0)
    return NameTaken(change.to);
  const std::string name = change.from;
  // A step that must not fail goes to the store even if the local disk refuses it.
  const bool insist = change.to.empty() || policy != OutagePolicy::kFail;
  CB_ASSIGN(const std::uint64_t token, names_.Push(std::move(change), insist));
  CrashPoint("name-queued");
  if (policy == OutagePolicy::kQueueOnly) return {};
  if (const Status applied = Guarded([&] { return names_.Apply(deadline); }); !applied) {
    Log(LogLevel::kWarning, fmt::format("the rename or drop of {} will be finished later: {}", name,
                                        applied.error().message));
    return {};
  }
  return names_.TakeRefusal(token);
}

Status Database::CollectGarbage() {
  const Deadline deadline = settings_.NewDeadline().AtMost(kBriefTry);
  CB_TRY(ownership_.CheckMayWrite(deadline));
  CB_TRY(ApplyPending(deadline));
  return garbage_collector_.Reclaim();
}

// At a quota the journal takes no entry, not even one that would free space. A server that has the
// store to itself needs none to know which tables are gone for good.
Status Database::FreeSpaceInFullStore() {
  CB_ASSIGN(const bool alone, ownership_.IsSoleOwner(settings_.NewDeadline()));
  if (!alone || shared()) return {};
  std::vector<TableId> dropped;
  if (names_.pending()) {
    CB_ASSIGN(dropped, names_.FinalDrops(settings_.drop_retention_ms == 0));
  }
  return garbage_collector_.DeleteWithoutEntry(dropped);
}

Result<bool> Database::RunMaintenance() {
  const Status saved = prepared_.Save();
  // Following the others keeps this server from being lapped, and settles a fence left in doubt.
  if (names_.pending() || prepared_.overdue() || !journal_.Current() || unavailable_ ||
      (shared() && next_look_.Expired())) {
    CB_TRY(Sync(settings_.NewDeadline().AtMost(kBriefTry)));
    next_look_ = Deadline::After(kLookInterval);
  }
  if (only_reads()) return false;
  const Status lifted = ddl_locks_.Lift(settings_.NewDeadline().AtMost(kBriefTry));
  // Reclaiming comes first: in a full store it is all that works, and the only way out.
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
  CB_TRY(lifted);
  return flushed;
}

}  // namespace coldbase::db
