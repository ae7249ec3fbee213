#include "db/local/name_queue.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/random.h"

namespace coldbase::db {

// The state must not be older than the queue, nor acknowledge a change that is newer than it.
std::pair<Snapshot, LocalState> NameQueue::Read() const {
  while (true) {
    const Snapshot state = journal_.Current();
    LocalState local = file_.Get();
    if (journal_.Current() == state) return {state, std::move(local)};
  }
}

NameQueue::Found NameQueue::Lookup(const std::string& name) const {
  auto [state, local] = Read();
  if (!state) return {};
  return {state, PendingDdl(*state, std::move(local)).Lookup(name)};
}

TableId NameQueue::LookupAnyPart(const std::string& base) const {
  auto [state, local] = Read();
  if (!state) return 0;
  const PendingDdl pending_ddl(*state, std::move(local));
  if (const TableId id = pending_ddl.Lookup(base); id != 0) return id;
  const std::vector<std::string> parts = pending_ddl.PartsOf(base);
  return parts.empty() ? 0 : pending_ddl.Lookup(parts.front());
}

Status NameQueue::TakeRefusal(std::uint64_t token) {
  const std::scoped_lock lock(mutex_);
  const auto refusal = refusals_.extract(token);
  return refusal ? Fail(refusal.mapped()) : Status();
}

Result<std::uint64_t> NameQueue::Push(NameChange change, bool insist) {
  const std::uint64_t token = change.token = RandomId();
  const auto append = [&](LocalState& state) {
    if (change.store_id == 0) change.store_id = state.store_id;
    state.name_changes.push_back(std::move(change));
    pending_ = true;
  };
  const Status saved = file_.Change(append, insist);
  if (saved) return token;
  if (!insist) return Fail(saved.error());
  Log(LogLevel::kError,
      saved.error().message + "; do not stop the server until the store has answered");
  return token;
}

Status NameQueue::Discard() {
  return file_.Change([](LocalState& state) { state.DiscardNameChanges(); });
}

Result<std::vector<TableId>> NameQueue::FinalDrops(bool keep_none) {
  // This also makes sure that the disk has the queue, so that no restart can take a drop back.
  LocalState saved;
  CB_TRY(file_.Change([&](LocalState& state) {
    for (NameChange& change : state.name_changes) change.keep_ms = keep_none ? 0 : change.keep_ms;
    saved = state;
  }));
  const Snapshot state = journal_.Current();
  std::vector<TableId> tables;
  for (const Operation& operation : PendingDdl(*state, std::move(saved)).operations) {
    const auto* drop = std::get_if<DropTable>(&operation);
    if (drop != nullptr && drop->keep_ms == 0) tables.push_back(drop->table);
  }
  return tables;
}

Status NameQueue::Apply(Deadline deadline) {
  std::uint64_t last_token = 0;
  std::vector<std::string> warnings;
  std::vector<std::uint64_t> refused;
  const auto apply = [&](const Catalog& catalog) -> Result<Operations> {
    PendingDdl pending_ddl(catalog, file_.Get());
    last_token = pending_ddl.last_token;
    warnings = std::move(pending_ddl.warnings);
    // Now, since the entry may land even though this call fails.
    const std::scoped_lock lock(mutex_);
    for (const std::uint64_t token : refused) refusals_.erase(token);
    refused.clear();
    for (const auto& [token, error] : pending_ddl.refusals) refused.push_back(token);
    refusals_.merge(pending_ddl.refusals);
    return std::move(pending_ddl.operations);
  };
  const auto state = journal_.SubmitHarmless({apply}, deadline);
  {
    const std::scoped_lock lock(mutex_);
    held_up_.reset();
    if (!state) return Fail(held_up_.emplace(state.error()));
  }
  CrashPoint("name-applied");
  for (const std::string& warning : warnings) Log(LogLevel::kWarning, warning);

  // The acknowledgement makes a repeat harmless, so a full disk is no reason to fail here.
  const auto trim = [&](LocalState& local) {
    auto& changes = local.name_changes;
    const auto here = [&](const NameChange& change) { return change.store_id == local.store_id; };
    const auto last = std::ranges::find(changes, last_token, &NameChange::token);
    if (last != changes.end()) {
      changes.erase(std::remove_if(changes.begin(), last + 1, here), last + 1);
    }
    pending_ = std::ranges::any_of(changes, here);
  };
  static_cast<void>(file_.Change(trim, true));
  return {};
}

}  // namespace coldbase::db
