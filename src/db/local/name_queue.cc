#include "db/local/name_queue.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/random.h"

namespace coldbase::db {
namespace {

// What the changes that a catalog has not acknowledged would do to it.
class Rehearsal {
 public:
  Rehearsal(const Catalog& catalog, LocalState local) : catalog_(catalog), server_(local.server) {
    std::vector<NameChange>& changes = local.name_changes;
    std::erase_if(changes, [&](const auto& change) { return change.store_id != local.store_id; });
    if (changes.empty()) return;
    last_token = changes.back().token;
    const std::uint64_t* done = catalog.acknowledged_names.Find(server_);
    const auto last_done =
        std::ranges::find(changes, done == nullptr ? 0 : *done, &NameChange::token);
    if (last_done != changes.end()) changes.erase(changes.begin(), last_done + 1);
    for (const NameChange& change : changes) {
      Try(change);
      if (change.displaces && change.table == 0) TryPartitions(change);
    }
    if (!changes.empty()) operations.emplace_back(AcknowledgeNames{last_token});
  }

  TableId Lookup(const std::string& name) const {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    const TableId* id = catalog_.names.Find(name);
    return id == nullptr ? 0 : *id;
  }

  Operations operations;
  std::vector<std::string> warnings;
  std::uint64_t last_token = 0;

 private:
  void Try(const NameChange& change) {
    const TableId id = Lookup(change.from);
    // Recovery repeats steps that were done already, so a missing table is no surprise.
    if (id == 0 || (change.table != 0 && change.table != id)) return;
    if (change.to.empty()) {
      if (change.table == 0 && catalog_.Find(id)->creator != server_) {
        warnings.push_back(fmt::format("kept {}, which another server made", change.from));
        return;
      }
      operations.emplace_back(DropTable{id});
      names_[change.from] = 0;
      return;
    }
    if (const TableId other = Lookup(change.to); other != 0) {
      if (!change.displaces) {
        warnings.push_back(fmt::format("{} keeps its name: {} exists", change.from, change.to));
        return;
      }
      const Displacement aside(change.to, other);
      warnings.push_back(aside.warning);
      Rename(other, change.to, aside.name);
    }
    Rename(id, change.from, change.to);
  }

  void TryPartitions(const NameChange& change) {
    const std::string prefix = change.from + std::string(kPartitionMark);
    std::set<std::string> partitions;
    const auto note = [&](const std::string& name, TableId /*id*/) {
      if (name.starts_with(prefix)) partitions.insert(name);
    };
    catalog_.names.ForEach(note);
    for (const auto& [name, id] : names_) note(name, id);
    for (const std::string& name : partitions) {
      Try({.from = name, .to = change.to + name.substr(change.from.size()), .displaces = true});
    }
  }

  void Rename(TableId id, const std::string& from, const std::string& to) {
    operations.emplace_back(RenameTable{id, to});
    names_[from] = 0;
    names_[to] = id;
  }

  const Catalog& catalog_;
  const ServerId server_;
  std::map<std::string, TableId> names_;
};

}  // namespace

Displacement::Displacement(const std::string& taken, std::uint64_t unique)
    : name(fmt::format("{}#displaced-{:016x}", taken, unique)),
      warning(fmt::format("{} was in the way, and is now {}", taken, name)) {}

NameQueue::Found NameQueue::Lookup(const std::string& name) const {
  // The state must not be older than the queue, nor acknowledge a change that is newer than it.
  while (true) {
    const Snapshot state = journal_.Current();
    if (!state) return {};
    LocalState local = file_.Get();
    if (journal_.Current() == state)
      return {state, Rehearsal(*state, std::move(local)).Lookup(name)};
  }
}

Status NameQueue::Push(NameChange change, bool insist) {
  const auto append = [&](LocalState& state) {
    change.token = RandomId();
    if (change.store_id == 0) change.store_id = state.store_id;
    state.name_changes.push_back(std::move(change));
    pending_ = true;
  };
  Status saved = file_.Change(append, insist);
  if (saved || !insist) return saved;
  Log(LogLevel::kError,
      saved.error().message + "; do not stop the server until the store has answered");
  return {};
}

Status NameQueue::Apply(Deadline deadline) {
  std::uint64_t last_token = 0;
  std::vector<std::string> warnings;
  const auto apply = [&](const Catalog& catalog) -> Result<Operations> {
    Rehearsal rehearsal(catalog, file_.Get());
    last_token = rehearsal.last_token;
    warnings = std::move(rehearsal.warnings);
    return std::move(rehearsal.operations);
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
