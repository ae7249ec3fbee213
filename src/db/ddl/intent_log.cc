#include "db/ddl/intent_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/crash_point.h"
#include "base/log.h"
#include "db/ddl/outcome.h"
#include "db/ddl/publication.h"

namespace coldbase::db {
namespace {

bool IsPending(const LocalState& state, const DdlIntent& intent) {
  return intent.state == DdlState::kDecided && intent.store_id == state.store_id;
}

void Erase(LocalState& state, DdlId id) {
  std::erase_if(state.ddl_intents, [id](const DdlIntent& intent) { return intent.id == id; });
}

// A statement that has lost its DDL locks has been published or abandoned, and is over for good.
bool IsOver(const Catalog& catalog, const DdlIntent& intent) {
  if (intent.kind == DdlKind::kDrop) return false;
  const DdlLock* lock = catalog.ddl_locks.Find(intent.names.front());
  return lock == nullptr || lock->ddl != intent.id;
}

}  // namespace

// Which store is in use is only known once it has answered, so any decided intent counts for now.
IntentLog::IntentLog(LocalFile& file, Journal& journal)
    : file_(file),
      journal_(journal),
      pending_(std::ranges::count(file.Get().ddl_intents, DdlState::kDecided, &DdlIntent::state) >
               0) {}

void IntentLog::Put(LocalState& state, const DdlIntent& intent) {
  Erase(state, intent.id);
  state.ddl_intents.push_back(intent);
  if (intent.state == DdlState::kDecided) pending_ = true;
}

Status IntentLog::Write(const DdlIntent& intent) {
  return file_.Change([&](LocalState& state) { Put(state, intent); });
}

void IntentLog::WriteOrKeepInMemory(const DdlIntent& intent) {
  const Status saved = file_.Change([&](LocalState& state) { Put(state, intent); },
                                    LocalFile::Durability::kBestEffort);
  if (saved) return;
  Log(LogLevel::kError,
      saved.error().message + "; do not stop the server until the store has answered");
}

Status IntentLog::Discard() {
  return file_.Change([](LocalState& state) { state.DiscardDdlIntents(); });
}

bool IntentLog::Contains(DdlId id) const {
  return file_.Read([id](const LocalState& state) {
    return std::ranges::count(state.ddl_intents, id, &DdlIntent::id) > 0;
  });
}

std::vector<DdlIntent> IntentLog::Undecided() const {
  std::vector<DdlIntent> intents = file_.Get().ddl_intents;
  std::erase_if(intents,
                [](const DdlIntent& intent) { return intent.state == DdlState::kDecided; });
  return intents;
}

std::vector<DdlIntent> IntentLog::Pending() const {
  LocalState state = file_.Get();
  std::erase_if(state.ddl_intents,
                [&](const DdlIntent& intent) { return !IsPending(state, intent); });
  return std::move(state.ddl_intents);
}

bool IntentLog::HasPendingOn(const Catalog& catalog, const std::string& name) const {
  return pending_ && file_.Read([&](const LocalState& state) {
    return std::ranges::any_of(state.ddl_intents, [&](const DdlIntent& intent) {
      return IsPending(state, intent) && intent.Covers(name) && !IsOver(catalog, intent);
    });
  });
}

std::optional<SqlTable> IntentLog::FindAfterPending(const Catalog& catalog,
                                                    const std::string& name) const {
  const SqlTable* table = catalog.FindSqlTable(name);
  const std::vector<DdlIntent> intents = pending_ ? Pending() : std::vector<DdlIntent>();
  for (const DdlIntent& intent : intents) {
    if (intent.Covers(name) && !IsOver(catalog, intent)) table = FindNamed(intent.after, name);
  }
  if (table == nullptr) return std::nullopt;
  SqlTable found = *table;
  if (const SqlTable* old = found.definition ? nullptr : catalog.FindSqlTable(found.id))
    found.definition = old->definition;
  return found;
}

Status IntentLog::Publish(Deadline deadline) {
  const std::unique_lock turn(publishing_, deadline.when());
  if (!turn) {
    return Fail(publish_error().value_or(
        Error{ErrorCode::kUnreachable, "the store has yet to answer an earlier DDL statement"}));
  }
  Status status = [&]() -> Status {
    if (!journal_.Current()) CB_TRY(journal_.Sync(deadline));
    for (const DdlIntent& intent : Pending()) CB_TRY(PublishOne(intent, deadline));
    return {};
  }();
  file_.Read([this](const LocalState& state) {
    pending_ = std::ranges::any_of(
        state.ddl_intents, [&](const DdlIntent& intent) { return IsPending(state, intent); });
  });
  const std::scoped_lock lock(mutex_);
  publish_error_ = status ? std::nullopt : std::optional(status.error());
  return status;
}

Status IntentLog::PublishOne(const DdlIntent& intent, Deadline deadline) {
  if (!IsOver(*journal_.Current(), intent)) {
    Status planned;
    const auto publish = [&](const Catalog& catalog) -> Result<Operations> {
      // Opening an older copy of the store discards the log, which may have happened just now.
      auto operations =
          Contains(intent.id) ? PlanPublication(catalog, journal_.server(), intent) : Operations();
      planned = operations ? Status() : Fail(operations.error());
      return std::move(operations).value_or(Operations());
    };
    CB_TRY(journal_.SubmitHarmless({publish}, deadline));
    CrashPoint("name-applied");
    if (!planned) {
      Log(LogLevel::kWarning,
          fmt::format("{} is not dropped: {}", intent.names.front(), planned.error().message));
      const std::scoped_lock lock(mutex_);
      refusals_.emplace(intent.id, planned.error());
    }
  }
  Forget(intent);
  return {};
}

// A drop that was refused must not be tried again after a restart, so a drop leaves the file at
// once. Any other intent stays in the file until the next write. That saves a sync, and a backup
// that copies the embedded store just before the publication, and this file just after, is whole.
void IntentLog::Forget(const DdlIntent& intent) {
  const bool at_once = intent.kind == DdlKind::kDrop;
  static_cast<void>(
      file_.Change([&](LocalState& state) { Erase(state, intent.id); },
                   at_once ? LocalFile::Durability::kBestEffort : LocalFile::Durability::kLater));
  file_has_published_intents_ = !at_once;
}

Status IntentLog::Compact() {
  if (!file_has_published_intents_.exchange(false)) return {};
  return file_.Change([](LocalState& /*state*/) {});
}

std::optional<Error> IntentLog::publish_error() const {
  const std::scoped_lock lock(mutex_);
  return publish_error_;
}

Status IntentLog::TakeRefusal(DdlId id) {
  const std::scoped_lock lock(mutex_);
  const auto refusal = refusals_.extract(id);
  return refusal ? Fail(refusal.mapped()) : Status();
}

Result<std::vector<TableId>> IntentLog::FindFinalDrops(bool keep_none) {
  // The write also makes sure that the disk has the drops, so that no restart can take one back.
  std::vector<DdlIntent> drops;
  CB_TRY(file_.Change([&](LocalState& state) {
    for (DdlIntent& intent : state.ddl_intents) {
      if (intent.kind != DdlKind::kDrop || !IsPending(state, intent)) continue;
      if (keep_none) intent.keep_ms = 0;
      if (intent.keep_ms == 0) drops.push_back(intent);
    }
  }));
  const Snapshot catalog = journal_.Current();
  std::vector<TableId> tables;
  for (const DdlIntent& drop : drops) {
    // An earlier statement that is still pending may move the table's partitions elsewhere.
    if (catalog->ddl_locks.Find(drop.names.front()) != nullptr) continue;
    if (PlanPublication(*catalog, journal_.server(), drop).value_or(Operations()).empty()) continue;
    for (const Partition& partition : catalog->FindSqlTable(drop.names.front())->partitions)
      tables.push_back(partition.table);
  }
  return tables;
}

}  // namespace coldbase::db
