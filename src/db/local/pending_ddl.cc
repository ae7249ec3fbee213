#include "db/local/pending_ddl.h"

#include <fmt/core.h>

#include <algorithm>

namespace coldbase::db {
namespace {

constexpr const char* kUnproven = "nothing shows that it belongs to the statement that crashed";

}  // namespace

Displacement::Displacement(const std::string& taken, std::uint64_t unique)
    : name(fmt::format("{}#displaced-{:016x}", taken, unique)),
      warning(fmt::format("{} was in the way, and is now {}", taken, name)) {}

PendingDdl::PendingDdl(const Catalog& catalog, LocalState local)
    : catalog_(catalog), server_(local.server) {
  std::vector<NameChange>& changes = local.name_changes;
  std::erase_if(changes, [&](const auto& change) { return change.store_id != local.store_id; });
  if (changes.empty()) return;
  last_token = changes.back().token;
  const std::uint64_t* done = catalog.acknowledged_names.Find(server_);
  const auto last_done =
      std::ranges::find(changes, done == nullptr ? 0 : *done, &NameChange::token);
  if (last_done != changes.end()) changes.erase(changes.begin(), last_done + 1);
  const auto note = [&](const NameChange& change, const Status& tried) {
    if (tried) return;
    warnings.push_back(fmt::format("{} stays as it is: {}", change.from, tried.error().message));
    refusals.emplace(change.token, tried.error());
  };
  for (const NameChange& change : changes) {
    if (change.undoes_create) {
      UndoCreate(change.from);
      continue;
    }
    note(change, change.whole ? TryWhole(change) : Try(change));
    const bool clears_up = change.to.empty() && !IsUsersName(change.from);
    if (!(change.displaces || clears_up) || change.table != 0) continue;
    NameChange partition = change;
    for (const std::string& name : PartsOf(change.from)) {
      partition.from = name;
      if (!clears_up) partition.to = change.to + name.substr(change.from.size());
      if (name != change.from) note(partition, Try(partition));
    }
  }
  if (!changes.empty()) operations.emplace_back(AcknowledgeNames{last_token});
}

TableId PendingDdl::Lookup(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  const TableId* id = catalog_.names.Find(name);
  return id == nullptr ? 0 : *id;
}

std::vector<std::string> PendingDdl::PartsOf(const std::string& base) const {
  const std::string prefix = base + std::string(kPartitionMark);
  std::set<std::string> found;
  const auto note = [&](const std::string& name, TableId /*id*/) {
    if ((name == base || name.starts_with(prefix)) && Lookup(name) != 0) found.insert(name);
  };
  catalog_.names.ForEach(note);
  for (const auto& [name, id] : names_) note(name, id);
  std::vector<std::string> parts(found.begin(), found.end());
  std::ranges::stable_partition(parts, [&](const std::string& name) {
    return catalog_.Find(Lookup(name))->description != nullptr;
  });
  return parts;
}

bool PendingDdl::HoldsLock(const std::string& name) const {
  return catalog_.DdlLockedBy(server_, name) || ddl_locked_.contains(BaseName(name));
}

Status PendingDdl::CheckAllowed(const NameChange& change, const std::string& name) const {
  if (const DdlLock* ddl_lock = catalog_.DdlLockAgainst(server_, name))
    return DdlLocked(ErrorCode::kLockTimeout, *ddl_lock);
  if (change.cautious && !HoldsLock(name) && catalog_.Describe(BaseName(name))) {
    return Fail(ErrorCode::kRefused, kUnproven);
  }
  return {};
}

Status PendingDdl::Try(const NameChange& change) {
  const TableId id = Lookup(change.from);
  // Recovery repeats steps that were done already, so a missing table is no surprise.
  if (id == 0 || (change.table != 0 && change.table != id)) return {};
  CB_TRY(CheckAllowed(change, change.from));
  CB_TRY(CheckAllowed(change, change.to));
  if (change.to.empty() && change.table == 0 && IsUsersName(BaseName(change.from)) &&
      !HoldsLock(change.from)) {
    if (catalog_.Find(id)->creator != server_)
      return Fail(ErrorCode::kRefused, "another server made it");
    if (change.cautious) return Fail(ErrorCode::kRefused, kUnproven);
  }
  if (const TableId other = Lookup(change.to); other != 0) {
    if (!change.displaces) return NameTaken(change.to);
    const Displacement aside(change.to, other);
    warnings.push_back(aside.warning);
    Move(change.to, aside.name);
  }
  Move(change.from, change.to, change.keep_ms);
  return {};
}

Status PendingDdl::TryWhole(const NameChange& change) {
  const std::vector<std::string> parts = PartsOf(change.from);
  if (std::ranges::none_of(parts, [&](const auto& name) { return Lookup(name) == change.table; })) {
    return Fail(ErrorCode::kTableChanged, "another server has just renamed or dropped the table");
  }
  CB_TRY(CheckAllowed(change, change.from));
  CB_TRY(CheckAllowed(change, change.to));
  if (!change.to.empty() && !PartsOf(change.to).empty()) return NameTaken(change.to);
  for (const std::string& name : parts) {
    if (change.to.empty() && !catalog_.PreparedOn(Lookup(name)).empty()) return HeldByPrepared();
  }
  for (const std::string& name : parts) {
    Move(name, change.to.empty() ? "" : change.to + name.substr(change.from.size()),
         change.keep_ms);
  }
  return {};
}

void PendingDdl::UndoCreate(const std::string& base) {
  if (!catalog_.DdlLockedBy(server_, base)) return;
  const std::uint64_t fenced_at = catalog_.ddl_locks.Find(base)->taken_at;
  for (const std::string& name : PartsOf(base)) {
    const Table& part = *catalog_.Find(Lookup(name));
    if (part.creator == server_ && std::min(part.defined_at, part.emptied_at) > fenced_at)
      Move(name, "");
  }
}

void PendingDdl::Move(const std::string& from, const std::string& to, std::uint64_t keep_ms) {
  const TableId id = Lookup(from);
  names_[from] = 0;
  if (to.empty()) {
    operations.emplace_back(DropTable{id, keep_ms});
    return;
  }
  operations.emplace_back(RenameTable{id, to});
  names_[to] = id;
  if (HoldsLock(from) || !IsUsersName(BaseName(from))) ddl_locked_.insert(BaseName(to));
}

}  // namespace coldbase::db
