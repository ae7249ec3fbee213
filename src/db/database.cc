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
constexpr std::chrono::hours kSweepInterval(1);
constexpr std::chrono::milliseconds kPreparedPoll(20);

Failure HeldByPrepared() {
  return Fail(ErrorCode::kLockTimeout,
              "a prepared XA transaction has changed the table; finish it first");
}

Status CheckUnprepared(const Catalog& catalog, const TableRef& table) {
  CB_TRY(catalog.Resolve(table));
  return catalog.PreparedOn(table.id).empty() ? Status() : HeldByPrepared();
}

}  // namespace

Result<std::unique_ptr<Database>> Database::Open(std::unique_ptr<store::Store> store,
                                                 const Settings& settings,
                                                 const std::filesystem::path& local_file) {
  CB_ASSIGN(auto file, LocalFile::Open(local_file));
  CB_ASSIGN(auto prepared,
            PreparedFile::Open(std::filesystem::path(local_file).replace_extension(".prepared")));
  return std::make_unique<Database>(std::move(store), settings, std::move(file),
                                    std::move(prepared));
}

Database::Database(std::unique_ptr<store::Store> store, const Settings& settings,
                   std::unique_ptr<LocalFile> file, std::unique_ptr<PreparedFile> prepared_file)
    : store_(std::move(store)),
      file_(std::move(file)),
      store_id_at_start_(file_->Get().store_id),
      locks_(settings.row_lock_bytes),
      storage_(*store_, settings, file_->Get().server,
               {.opened = [this](const Root& root) { return Admit(root); },
                .changed_elsewhere =
                    [this](const JournalEntry* entry, const Catalog& catalog) {
                      locks_.NoteForeignChange(entry, catalog);
                      prepared_.Mirror(catalog);
                    }}),
      names_(*file_, storage_.journal),
      counters_(storage_.journal, settings),
      row_ids_(storage_.journal, settings),
      prepared_(std::move(prepared_file), storage_.journal, locks_),
      merger_(storage_),
      collector_(storage_),
      applier_(storage_),
      next_sweep_(Deadline::Clock::now()) {
  if (!settings.background) return;
  tidier_.emplace([this](const std::stop_token& /*stop*/) { return Tidy(); });
  background_merger_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (!storage_.journal.Current()) return false;
    return merger_.MergeOne([&] { return stop.stop_requested(); });
  });
  if (!storage_.link) return;
  background_applier_.emplace([this](const std::stop_token& stop) -> Result<bool> {
    if (storage_.journal.Current()) CB_TRY(applier_.CatchUp([&] { return stop.stop_requested(); }));
    return false;
  });
}

Database::~Database() {
  if (tidier_) tidier_->RequestStop();
  if (background_applier_) background_applier_->RequestStop();
  background_merger_.reset();
  background_applier_.reset();
  tidier_.reset();
  // Failing costs no more than a crash does.
  static_cast<void>(Guarded([this]() -> Status {
    const Deadline deadline = storage_.settings.NewDeadline().AtMost(kBriefTry);
    CB_TRY(counters_.ReleaseUnused(deadline));
    CB_TRY(applier_.Record(deadline));
    if (!storage_.journal.HasUncoveredWrites()) return {};
    CB_TRY(Sync(deadline));
    return storage_.journal.Checkpoint();
  }));
}

Status Database::Admit(const Root& root) {
  if (root.creator != server() && !storage_.settings.shared) {
    return Fail(ErrorCode::kRefused,
                fmt::format("{} was made by another server; choose another hbase_namespace, or set "
                            "hbase_shared=ON to use it from here too",
                            store_->Describe()));
  }
  if (file_->Get().store_id == root.store_id) return {};
  return file_->Change([&](LocalState& state) { state.store_id = root.store_id; });
}

Result<Snapshot> Database::Sync(Deadline deadline) {
  if (prepared_.overdue()) CB_TRY(prepared_.Apply(deadline));
  if (names_.pending()) CB_TRY(names_.Apply(deadline));
  return storage_.journal.Sync(deadline);
}

Failure Database::NoSuchTable(const std::string& name) const {
  return Fail(ErrorCode::kNoSuchTable,
              fmt::format("{} has no table {}; check hbase_uri and hbase_namespace",
                          store_->Describe(), name));
}

Failure Database::NameTaken(const std::string& name) const {
  return Fail(ErrorCode::kAlreadyExists,
              fmt::format("{} already has a table {}; choose another name, or drop that table",
                          store_->Describe(), name));
}

Result<std::shared_ptr<const Table>> Database::OpenTable(const std::string& name) {
  // In this order: the queue is marked empty only after the state has it.
  const bool queued = names_.pending();
  Snapshot state = storage_.journal.Current();
  if (queued || !state || state->FindByName(name) == nullptr) {
    CB_ASSIGN(state, Sync());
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
  const Deadline deadline = storage_.settings.NewDeadline();
  if (names_.pending()) CB_TRY(names_.Apply(deadline));
  const TableId id = RandomId();
  const auto create = [&](const Catalog& catalog) -> Result<Operations> {
    if (catalog.FindByName(name) != nullptr) return NameTaken(name);
    return Operations{db::CreateTable{id, name, definition, auto_increment, temporary}};
  };
  const auto state = storage_.journal.Submit({create}, deadline);
  CrashPoint("created");
  if (state) return {};
  // Taking it back, whether or not it landed, makes this a plain failure.
  if (state.Is(ErrorCode::kUnknownOutcome)) CB_TRY(names_.Push({.from = name, .table = id}, true));
  return Fail(WithoutDoubt(state.error()));
}

Status Database::TruncateTable(const TableRef& table) {
  const Deadline deadline = storage_.settings.NewDeadline();
  CB_TRY(Sync(deadline));
  const auto truncate = [&](const Catalog& catalog) -> Result<Operations> {
    CB_TRY(CheckUnprepared(catalog, table));
    return Operations{db::TruncateTable{table.id}};
  };
  CB_TRY(storage_.journal.Submit({truncate}, deadline));
  return {};
}

Status Database::ProposeDefinition(const TableRef& table, const TableDefinition& definition) {
  const auto propose = [&](const Catalog& catalog) -> Result<Operations> {
    CB_TRY(CheckUnprepared(catalog, table));
    return Operations{db::ProposeDefinition{table.id, definition}};
  };
  CB_TRY(storage_.journal.SubmitHarmless({propose}, storage_.settings.NewDeadline()));
  return {};
}

Result<std::shared_ptr<const Table>> Database::AdoptDefinition(const Table& table) {
  // A new mapping may read the columns of earlier commits quite differently.
  const bool remaps = table.design() != nullptr && table.design()->mapped();
  if (remaps) CB_TRY(applier_.Drain(table.id, nullptr));
  const auto adopt = [&](const Catalog& catalog) -> Result<Operations> {
    const Table* now = catalog.Find(table.id);
    // Somebody else has been quicker.
    if (now == nullptr || now->defined_at != table.defined_at) return Operations();
    CB_TRY(CheckUnprepared(catalog, {table.id, table.defined_at}));
    if (remaps && !now->indexes.front().empty()) return TableChanged();
    return Operations{db::AdoptDefinition{table.id}};
  };
  CB_ASSIGN(const Snapshot state,
            storage_.journal.SubmitHarmless({adopt}, storage_.settings.NewDeadline()));
  const auto* adopted = state->tables.Find(table.id);
  if (adopted == nullptr) return TableChanged();
  return *adopted;
}

Status Database::AwaitPrepared(TableId table, const LockWait& wait) {
  Snapshot state = storage_.journal.Current();
  if (!state) return {};
  const Deadline deadline = Deadline::After(wait.timeout);
  for (const std::uint64_t id : state->PreparedOn(table)) {
    while (true) {
      CB_ASSIGN(state, Sync());
      if (state->prepared.Find(id) == nullptr) break;
      if (deadline.Expired()) return HeldByPrepared();
      if (wait.interrupted && wait.interrupted())
        return Fail(ErrorCode::kInterrupted, "interrupted");
      std::this_thread::sleep_for(kPreparedPoll);
    }
  }
  return {};
}

Status Database::Prefetch(std::span<const TableId> tables, std::uint32_t index) {
  const Snapshot state = storage_.journal.Current();
  std::vector<const Run*> runs;
  for (const TableId id : tables) {
    const Table* table = state->Find(id);
    if (table == nullptr || index >= table->indexes.size()) continue;
    for (const Layer& layer : table->indexes[index]) {
      if (layer.run) runs.push_back(layer.run.get());
    }
  }
  return storage_.reader.FetchRoots(runs);
}

Status Database::DropTable(const std::string& name, Patience patience) {
  return ChangeName({.from = name}, patience);
}

Status Database::RenameTable(const std::string& from, const std::string& to, Patience patience,
                             bool displaces) {
  return ChangeName({.from = from, .to = to, .displaces = displaces}, patience);
}

Status Database::ChangeName(NameChange change, Patience patience) {
  CrashPoint("naming");
  if (patience == Patience::kUnchecked) {
    // The crash was on the store last used, whichever the server is pointed at now. A server that
    // has never reached one has no tables.
    change.store_id = store_id_at_start_ != 0 ? store_id_at_start_ : file_->Get().store_id;
    return change.store_id == 0 ? Status() : names_.Push(std::move(change), true);
  }
  if (patience == Patience::kDontTry && !storage_.journal.Current()) {
    return Fail(ErrorCode::kUnreachable, store_->Describe() + " has not answered yet");
  }
  const Deadline deadline = storage_.settings.NewDeadline();
  if (patience == Patience::kFail || !storage_.journal.Current()) CB_TRY(Sync(deadline));
  change.table = names_.Lookup(change.from).table;
  if (change.table == 0) return NoSuchTable(change.from);
  if (!change.to.empty() && names_.Lookup(change.to).table != 0) return NameTaken(change.to);
  const std::string name = change.from;
  const bool drop = change.to.empty();
  CB_TRY(names_.Push(std::move(change), drop));
  CrashPoint("name-queued");
  if (patience == Patience::kDontTry) return {};
  if (const Status applied = Guarded([&] { return names_.Apply(deadline); }); !applied) {
    Log(LogLevel::kWarning, fmt::format("the rename or drop of {} will be finished later: {}", name,
                                        applied.error().message));
  }
  return {};
}

Result<bool> Database::Tidy() {
  const Status saved = prepared_.Save();
  if (names_.pending() || prepared_.overdue() || !storage_.journal.Current()) {
    CB_TRY(Sync(storage_.settings.NewDeadline().AtMost(kBriefTry)));
  }
  // Reclaiming comes first: in a full store it is all that works, and the only way out.
  if (Status reclaimed = collector_.Reclaim(); !reclaimed) {
    next_sweep_ = Deadline(Deadline::Clock::now());
    return Fail(reclaimed.error());
  }
  CB_TRY(applier_.Record(storage_.settings.NewDeadline()));
  if (next_sweep_.Expired()) {
    CB_TRY(collector_.DropAbandonedTables());
    CB_TRY(collector_.Sweep());
    next_sweep_ = Deadline::After(kSweepInterval);
  }
  if (storage_.journal.CheckpointIsDue()) CB_TRY(storage_.journal.Checkpoint());
  CB_ASSIGN(const bool flushed, merger_.FlushOne());
  CB_TRY(saved);
  return flushed;
}

}  // namespace coldbase::db
