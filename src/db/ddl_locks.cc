#include "db/ddl_locks.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <vector>

#include "base/crash_point.h"
#include "db/database.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kFencePoll(20);

Status CheckVersion(const Catalog& catalog, const std::string& name, const std::string& version) {
  const std::shared_ptr<const Description> description = catalog.Describe(name);
  if (version.empty()) return description ? NameTaken(name) : Status();
  const bool same =
      description ? description->version == version : catalog.name_tombstones.Find(name) == nullptr;
  return same ? Status() : TableChanged();
}

// Null if the files have no such table.
Result<std::shared_ptr<const Description>> ReadDescription(const DdlLocks::Describer& describer,
                                                           const std::string& name) {
  CB_ASSIGN(std::optional<Description> found, describer(name));
  if (!found) return nullptr;
  return std::make_shared<const Description>(std::move(*found));
}

// Nothing unless there is a description, and the catalog has all of its parts.
Operations DescribeIfWhole(const Catalog& catalog, const std::string& name,
                           const std::shared_ptr<const Description>& description) {
  const auto is_there = [&](const std::string& part) {
    return catalog.FindByName(name + part) != nullptr;
  };
  if (!description || !std::ranges::all_of(description->parts, is_there)) return {};
  return {DescribeTable{name, description}};
}

}  // namespace

void DdlLocks::Start(Describer describer) {
  const std::scoped_lock lock(mutex_);
  describer_ = std::move(describer);
}

void DdlLocks::Hold(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  ++holders_[name];
  disturbed_ |= name == being_lifted_;
}

void DdlLocks::Release(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (--holders_[name] == 0) holders_.erase(name);
}

Result<Snapshot> DdlLocks::Await(Snapshot state, const std::string& name, Until until,
                                 const LockWait& wait) {
  const Deadline deadline = Deadline::After(wait.timeout);
  for (bool fresh = false;; fresh = true) {
    const DdlLock* ddl_lock = state->DdlLockAgainst(database_.server(), name);
    if (ddl_lock == nullptr || (until == Until::kNotSwitching && !ddl_lock->switching))
      return state;
    if (fresh && deadline.Expired()) return DdlLocked(ErrorCode::kLockTimeout, *ddl_lock);
    if (wait.interrupted && wait.interrupted()) return Stopped();
    if (fresh) std::this_thread::sleep_for(kFencePoll);
    CB_ASSIGN(state, database_.Sync());
  }
}

Status DdlLocks::Take(const std::string& name, const std::string& version, const LockWait& wait) {
  // It asks the journal even for a fence that is there, so as to come after a LiftOne under way.
  const auto take = [&](const Catalog& catalog) -> Result<Operations> {
    if (const DdlLock* ddl_lock = catalog.DdlLockAgainst(database_.server(), name)) {
      return DdlLocked(ErrorCode::kConflict, *ddl_lock);
    }
    if (catalog.DdlLockedBy(database_.server(), name)) return Operations();
    CB_TRY(CheckVersion(catalog, name, version));
    return Operations{TakeDdlLock{name}};
  };
  CB_TRY(database_.ApplyPending(database_.settings().NewDeadline()));
  while (true) {
    const auto taken =
        database_.journal().SubmitHarmless({take}, database_.settings().NewDeadline());
    if (taken) return {};
    if (!taken.Is(ErrorCode::kConflict)) return Fail(taken.error());
    CB_TRY(Await(database_.journal().Current(), name, Until::kLifted, wait));
  }
}

Status DdlLocks::Describe(const std::string& name) {
  if (const std::scoped_lock lock(mutex_); !describer_) return {};
  const Deadline deadline = database_.settings().NewDeadline();
  CB_TRY(database_.ApplyPending(deadline));
  CB_ASSIGN(const auto description, ReadDescription(describer_, name));
  if (!description) return {};
  const auto describe = [&](const Catalog& catalog) -> Result<Operations> {
    if (!catalog.DdlLockedBy(database_.server(), name)) return Operations();
    return DescribeIfWhole(catalog, name, description);
  };
  CB_TRY(database_.journal().SubmitHarmless({describe}, deadline));
  return {};
}

Status DdlLocks::Lift(Deadline deadline) {
  const auto idle_names = [&] {
    std::vector<std::string> names;
    const Snapshot state = database_.Current();
    const std::scoped_lock lock(mutex_);
    if (!state || !describer_) return names;
    state->ddl_locks.ForEach([&](const std::string& name, const DdlLock& ddl_lock) {
      if (ddl_lock.server == database_.server() && !holders_.contains(name)) names.push_back(name);
    });
    return names;
  };
  if (idle_names().empty()) return {};
  const std::unique_lock turn(lifting_, deadline.when());
  if (!turn) return Fail(ErrorCode::kUnreachable, "an earlier table has yet to be described");
  // A queued rename may carry a fence to another name.
  CB_TRY(database_.ApplyPending(deadline));
  Status status;
  for (const std::string& name : idle_names()) {
    if (Status lifted = LiftOne(name, deadline); !lifted) status = std::move(lifted);
    if (status.Is(ErrorCode::kUnreachable)) break;
  }
  return status;
}

Status DdlLocks::LiftOne(const std::string& name, Deadline deadline) {
  {
    const std::scoped_lock lock(mutex_);
    if (holders_.contains(name)) return {};
    being_lifted_ = name;
    disturbed_ = false;
  }
  CB_TRY(database_.ApplyPending(deadline));
  CrashPoint("describing");
  CB_ASSIGN(const auto description, ReadDescription(describer_, name));
  if (description) CB_TRY(AdoptProposals(name, *description));
  const auto lift = [&](const Catalog& catalog) -> Result<Operations> {
    const std::scoped_lock lock(mutex_);
    if (disturbed_ || !catalog.DdlLockedBy(database_.server(), name)) return Operations();
    Operations operations = DescribeIfWhole(catalog, name, description);
    operations.emplace_back(ReleaseDdlLock{name});
    return operations;
  };
  CB_TRY(database_.journal().SubmitHarmless({lift}, deadline));
  return {};
}

Status DdlLocks::AdoptProposals(const std::string& name, const Description& description) {
  for (const std::string& part : description.parts) {
    const std::shared_ptr<const Table> table = database_.FindTable(name + part);
    if (table && table->proposed && table->proposed_version == description.version) {
      CB_TRY(database_.AdoptDefinition(*table));
    }
  }
  return {};
}

}  // namespace coldbase::db
