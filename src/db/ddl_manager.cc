#include "db/ddl_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "base/crash_point.h"
#include "base/guard.h"
#include "base/log.h"
#include "base/random.h"
#include "db/database.h"
#include "db/ddl/publication.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kDdlLockPoll(20);

SqlTable WithoutDefinition(SqlTable table) {
  table.definition.reset();
  return table;
}

// Checks that the name has the table that the statement expects. An orphan of this server gives up
// a name that must be free. It is set aside and not dropped, because it may hold rows.
Status PlanClaim(const Catalog& catalog, ServerId server, const NameClaim& claim,
                 Operations& operations, std::vector<std::string>& warnings) {
  if (!claim.version) return {};
  const SqlTable* table = catalog.FindSqlTable(claim.name);
  if (!claim.version->empty()) {
    const bool current = table != nullptr && table->definition
                             ? table->definition->version == *claim.version
                             : catalog.name_tombstones.Find(claim.name) == nullptr;
    return current ? Status() : TableChanged();
  }
  if (table == nullptr) return {};
  if (table->definition || catalog.Find(table->partitions.front().table)->creator != server)
    return NameTaken(claim.name);
  const SqlTable aside = SetAside(claim.name, table->partitions);
  warnings.push_back(fmt::format("{} was in the way, and is now {}", claim.name, aside.name));
  operations.emplace_back(ReplaceSqlTables{.removed = {claim.name}, .added = {aside}});
  return {};
}

}  // namespace

DdlManager::DdlManager(Database& database, LocalFile& file, IntentLog& log)
    : database_(database),
      file_(file),
      log_(log),
      store_id_at_start_(file.Get().store_id),
      interrupted_(log.Undecided()) {}

Result<std::shared_ptr<DdlTransaction>> DdlManager::Begin(DdlRequest request,
                                                          const LockWait& wait) {
  for (const NameClaim& claim : request.claims) CB_TRY(EndTransactionOn(claim.name));
  CB_TRY(database_.ApplyPending(database_.settings().NewDeadline()));
  const DdlId id = RandomId();
  {
    const std::scoped_lock lock(mutex_);
    beginning_.insert(id);
  }
  auto transaction = CatchExceptions([&]() -> Result<std::shared_ptr<DdlTransaction>> {
    CB_ASSIGN(const Snapshot state, TakeLocks(id, request, wait));
    CrashPoint("ddl-locked");
    DdlIntent intent{.id = id,
                     .store_id = database_.journal().store_id(),
                     .kind = request.kind,
                     .old_version = std::move(request.old_version),
                     .keep_ms = database_.settings().drop_retention_ms,
                     .server_data = std::move(request.server_data)};
    for (const NameClaim& claim : request.claims) {
      intent.names.push_back(claim.name);
      if (const SqlTable* table = state->FindSqlTable(claim.name))
        intent.before.push_back(WithoutDefinition(*table));
    }
    intent.after = intent.before;
    auto begun = std::make_shared<DdlTransaction>(intent, std::move(request.dictionary), log_,
                                                  database_.journal(), database_.settings());
    CB_TRY(log_.Write(intent));
    CrashPoint("ddl-begun");
    return begun;
  });
  const std::scoped_lock lock(mutex_);
  beginning_.erase(id);
  if (transaction) running_[id] = *transaction;
  return transaction;
}

Result<Snapshot> DdlManager::TakeLocks(DdlId id, const DdlRequest& request, const LockWait& wait) {
  while (true) {
    std::vector<std::string> warnings;
    const auto take = [&](const Catalog& catalog) {
      warnings.clear();
      return PlanLocks(catalog, id, request, warnings);
    };
    // If the entry lands after all, its locks have no intent, and EndLeftovers releases them.
    auto state = database_.journal().SubmitHarmless({take}, database_.settings().NewDeadline());
    if (state) {
      for (const std::string& warning : warnings) Log(LogLevel::kWarning, warning);
    }
    if (!state.Is(ErrorCode::kConflict)) return state;
    for (const NameClaim& claim : request.claims)
      CB_TRY(AwaitAccess(database_.Current(), claim.name, Access::kWrite, wait));
  }
}

Result<Operations> DdlManager::PlanLocks(const Catalog& catalog, DdlId id,
                                         const DdlRequest& request,
                                         std::vector<std::string>& warnings) const {
  // A rename of several tables usually puts a new table in the place of an old one. Once the server
  // has logged that, a reader on another server must not be given the old table.
  const bool blocks_reads = request.kind == DdlKind::kRename && request.claims.size() > 2;
  std::set<DdlId> strays;
  Operations locks;
  for (const NameClaim& claim : request.claims) {
    if (const DdlLock* lock = catalog.ddl_locks.Find(claim.name)) {
      if (lock->server != database_.server()) return DdlLocked(ErrorCode::kConflict, *lock);
      if (!IsStray(*lock)) return DdlUnfinished(claim.name);
      strays.insert(lock->ddl);
    }
    CB_TRY(PlanClaim(catalog, database_.server(), claim, locks, warnings));
    locks.emplace_back(TakeDdlLock{claim.name, id, blocks_reads});
  }
  Operations operations;
  for (const DdlId stray : strays)
    std::ranges::move(PlanAbandonment(catalog, stray), std::back_inserter(operations));
  std::ranges::move(locks, std::back_inserter(operations));
  return operations;
}

Status DdlManager::End(DdlTransaction& transaction) {
  Status decided = CatchExceptions([&] { return transaction.Decide(); });
  const std::scoped_lock lock(mutex_);
  if (!decided) {
    failed_to_end_.insert(transaction.id());
    return decided;
  }
  failed_to_end_.erase(transaction.id());
  running_.erase(transaction.id());
  return {};
}

Status DdlManager::EndTransactionOn(const std::string& name) {
  for (const auto& transaction : Running()) {
    if (transaction->Knows(name)) CB_TRY(End(*transaction));
  }
  return {};
}

Status DdlManager::EndRenameOn(const std::string& name) {
  for (const auto& transaction : Running()) {
    if (transaction->kind() == DdlKind::kRename && transaction->Knows(name))
      CB_TRY(End(*transaction));
  }
  return {};
}

Status DdlManager::EndLeftovers(Deadline deadline) {
  Status ended;
  for (const auto& transaction : Running()) {
    if (const std::scoped_lock lock(mutex_); !failed_to_end_.contains(transaction->id())) continue;
    if (Status status = End(*transaction); !status) ended = std::move(status);
  }
  const Snapshot state = database_.Current();
  if (state && !PlanStrayLocks(*state).empty()) {
    const auto abandon = [&](const Catalog& catalog) -> Result<Operations> {
      return PlanStrayLocks(catalog);
    };
    CB_TRY(database_.journal().SubmitHarmless({abandon}, deadline));
  }
  return ended;
}

Operations DdlManager::PlanStrayLocks(const Catalog& catalog) const {
  std::set<DdlId> strays;
  catalog.ddl_locks.ForEach([&](const std::string& /*name*/, const DdlLock& lock) {
    if (lock.server == database_.server() && IsStray(lock)) strays.insert(lock.ddl);
  });
  Operations operations;
  for (const DdlId stray : strays)
    std::ranges::move(PlanAbandonment(catalog, stray), std::back_inserter(operations));
  return operations;
}

// A statement is in the log before it leaves `beginning_`, so the order of the two tests matters.
bool DdlManager::IsStray(const DdlLock& lock) const {
  if (const std::scoped_lock guard(mutex_); beginning_.contains(lock.ddl)) return false;
  return !log_.Contains(lock.ddl);
}

Status DdlManager::CreateBareTable(const std::string& name, const TableDefinition& definition,
                                   std::uint64_t auto_increment, bool temporary) {
  const Deadline deadline = database_.settings().NewDeadline();
  if (log_.pending()) CB_TRY(database_.ApplyPending(deadline));
  const TableId stored = RandomId();
  const SqlTable table{
      .id = RandomId(), .name = name, .partitions = {{"", stored}}, .hidden = temporary};
  const auto create = [&](const Catalog& catalog) -> Result<Operations> {
    if (catalog.FindSqlTable(name) != nullptr) return NameTaken(name);
    if (const DdlLock* lock = catalog.ddl_locks.Find(name))
      return DdlLocked(ErrorCode::kLockTimeout, *lock);
    return Operations{CreateTable{stored, name, definition, auto_increment, temporary},
                      ReplaceSqlTables{.added = {table}}};
  };
  const auto state = database_.journal().Submit({create}, deadline);
  if (state) return {};
  // Dropping the table, whether or not it was created, makes the doubt a plain failure.
  if (state.Is(ErrorCode::kUnknownOutcome)) {
    DdlIntent drop = NewDrop(name, 0);
    drop.before = {table};
    log_.WriteOrKeepInMemory(drop);
  }
  return Fail(AsDefiniteFailure(state.error()));
}

DdlIntent DdlManager::NewDrop(const std::string& name, std::uint64_t keep_ms) const {
  return {.id = RandomId(),
          .store_id = file_.Read([](const LocalState& state) { return state.store_id; }),
          .kind = DdlKind::kDrop,
          .state = DdlState::kDecided,
          .names = {name},
          .keep_ms = keep_ms};
}

Status DdlManager::DropTable(const std::string& name, OutagePolicy policy, std::uint64_t keep_ms) {
  CrashPoint("naming");
  CB_TRY(EndTransactionOn(name));
  if (policy == OutagePolicy::kQueueOnly && !database_.Current())
    return Fail(ErrorCode::kUnreachable, database_.store().Describe() + " has not answered yet");
  const Deadline deadline = database_.settings().NewDeadline();
  if (policy == OutagePolicy::kFail || !database_.Current()) CB_TRY(database_.Sync(deadline));
  if (policy != OutagePolicy::kQueueOnly) {
    // A copy of a server must not queue a drop. A full store is no obstacle: the drop frees space.
    Status may_write = database_.ownership().CheckMayWrite(deadline);
    if (may_write.Is(ErrorCode::kReadOnly)) return may_write;
  }
  const std::optional<SqlTable> table = database_.FindSqlTable(name);
  if (!table) return database_.NoSuchTable(name);
  DdlIntent drop = NewDrop(name, keep_ms);
  drop.before = {WithoutDefinition(*table)};
  if (table->definition) drop.old_version = table->definition->version;
  log_.WriteOrKeepInMemory(drop);
  CrashPoint("name-queued");
  if (policy == OutagePolicy::kQueueOnly) return {};
  if (const Status published = CatchExceptions([&] { return database_.ApplyPending(deadline); });
      !published) {
    Log(LogLevel::kWarning,
        fmt::format("the drop of {} will be finished later: {}", name, published.error().message));
    return {};
  }
  return log_.TakeRefusal(drop.id);
}

void DdlManager::QueueDrop(const std::string& name, const std::string& version,
                           std::uint64_t keep_ms) {
  DdlIntent drop = NewDrop(name, keep_ms);
  drop.old_version = version;
  // The table is in the store that the server last used, whichever store it is pointed at now. A
  // server that has never reached a store has no tables.
  if (store_id_at_start_ != 0) drop.store_id = store_id_at_start_;
  if (drop.store_id != 0) log_.WriteOrKeepInMemory(drop);
}

std::vector<DdlIntent> DdlManager::Interrupted() const {
  const std::scoped_lock lock(mutex_);
  return interrupted_;
}

bool DdlManager::AwaitsRecovery(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(interrupted_,
                             [&](const DdlIntent& intent) { return intent.Covers(name); });
}

// This is written down, because the SQL server does not undo a step again after a second crash.
void DdlManager::MarkRollingBack(DdlId id) {
  const std::scoped_lock lock(mutex_);
  const auto intent = std::ranges::find(interrupted_, id, &DdlIntent::id);
  if (intent == interrupted_.end() || intent->state != DdlState::kRunning) return;
  intent->state = DdlState::kRollingBack;
  log_.WriteOrKeepInMemory(*intent);
}

Status DdlManager::Recover(DdlIntent intent, const Dictionary& dictionary) {
  CB_ASSIGN(intent.after, OutcomeFromDictionary(intent, dictionary));
  intent.state = DdlState::kDecided;
  log_.WriteOrKeepInMemory(intent);
  const std::scoped_lock lock(mutex_);
  std::erase_if(interrupted_, [&](const DdlIntent& other) { return other.id == intent.id; });
  return {};
}

std::vector<std::shared_ptr<DdlTransaction>> DdlManager::Running() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<DdlTransaction>> transactions;
  transactions.reserve(running_.size());
  for (const auto& [id, transaction] : running_) transactions.push_back(transaction);
  return transactions;
}

std::optional<TableId> DdlManager::FindInRunning(const PartitionPath& path) const {
  for (const auto& transaction : Running()) {
    if (const std::optional<TableId> table = transaction->Find(path)) return table;
  }
  return std::nullopt;
}

Result<Snapshot> DdlManager::AwaitAccess(Snapshot state, const std::string& name, Access access,
                                         const LockWait& wait) {
  const Deadline deadline = Deadline::After(wait.timeout);
  for (bool fresh = false;; fresh = true) {
    const DdlLock* lock = state->DdlLockAgainst(database_.server(), name);
    if (lock == nullptr || (access == Access::kRead && !lock->blocks_reads)) return state;
    if (fresh && deadline.Expired()) return DdlLocked(ErrorCode::kLockTimeout, *lock);
    if (wait.interrupted && wait.interrupted()) return InterruptedError();
    if (fresh) std::this_thread::sleep_for(kDdlLockPoll);
    CB_ASSIGN(state, database_.Sync());
  }
}

}  // namespace coldbase::db
