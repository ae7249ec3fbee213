#include "db/gc/garbage_collector.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/log.h"
#include "db/journal/root.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kRunsPerEntry = 256;
constexpr std::chrono::hours kSweepInterval(1);
constexpr std::chrono::minutes kSaveInterval(1);

using TimerKind = RetentionTimers::Kind;

// Ids are random, so these differ. A renewed or retired run gets a new timer.
std::uint64_t TimerKey(const PendingRun& run) {
  return run.id + 2 * run.since_ms + (run.obsolete ? 1 : 0);
}
std::uint64_t TimerKey(const Drop& drop) { return drop.tables.front() + drop.id; }

// One block of each owner in the store.
Result<std::vector<BlockAddress>> ListOwners(store::Store& store, const Settings& settings) {
  std::vector<BlockAddress> owners;
  std::string start;
  do {
    CB_ASSIGN(const auto keys, store.ListBlocks(start, 1, settings.NewDeadline()));
    if (keys.empty()) break;
    const std::optional<BlockAddress> address = BlockAddress::FromChunkKey(keys.front());
    if (address) owners.push_back(*address);
    start = address ? PrefixEnd(OwnerPrefix(address->owner)) : keys.front() + '\0';
  } while (!start.empty());
  return owners;
}

}  // namespace

Operations GarbageCollector::Plan(const Catalog& catalog) {
  const std::uint64_t lease_ms = settings_.reservation_lease_ms;
  Operations operations;
  catalog.pending_runs.ForEach([&](RunId id, const PendingRun& run) {
    if (run.prepared) return;
    const std::uint64_t age_ms = timers_.AgeMs(TimerKind::kInCatalog, TimerKey(run));
    bool unneeded = false;
    if (run.obsolete) {
      unneeded = age_ms >= settings_.reclaim_delay_ms && run.readers.expired();
    } else if (run.server != journal_.server()) {
      unneeded = age_ms >= lease_ms;
    } else if (runs_.reservations().InUse(id)) {
      if (age_ms > lease_ms / 4) operations.emplace_back(ReserveRun{id});
    } else {
      unneeded = true;
    }
    if (unneeded && operations.size() < kRunsPerEntry) operations.emplace_back(ForgetRun{id});
  });
  catalog.drops.ForEach([&](const std::string& /*key*/, const auto& drop) {
    const std::uint64_t keep_ms =
        drop->server == journal_.server() ? settings_.drop_retention_ms.load() : drop->keep_ms;
    if (timers_.AgeMs(TimerKind::kInCatalog, TimerKey(*drop)) >= keep_ms) {
      operations.emplace_back(EndDrop{drop->name, drop->id});
    }
  });
  timers_.EndRound(TimerKind::kInCatalog);
  return operations;
}

void GarbageCollector::SaveTimers() {
  static_cast<void>(timers_.Save());
  next_save_ = Deadline::After(kSaveInterval);
}

// Garbage of the state that this server knows may be in use in an older copy of the store. Reading
// notices that the last entry is gone, and the lease that others have written past it.
Status GarbageCollector::ConfirmStore() {
  const Deadline deadline = settings_.NewDeadline();
  CB_TRY(journal_.Sync(deadline));
  return ownership_.Confirm(deadline);
}

Status GarbageCollector::Reclaim() {
  const bool idle = Plan(*journal_.Current()).empty() && being_forgotten_.empty();
  if (next_save_.Expired()) SaveTimers();
  if (idle) return {};
  CB_TRY(ConfirmStore());
  const auto forget = [&](const Catalog& catalog) -> Result<Operations> {
    Operations planned = Plan(catalog);
    for (const Operation& operation : planned) {
      if (const auto* run = std::get_if<ForgetRun>(&operation)) being_forgotten_.insert(run->run);
    }
    return planned;
  };
  CB_ASSIGN(const Snapshot state, journal_.Submit({forget}, settings_.NewDeadline()));
  return DeleteForgotten(*state);
}

// An earlier state named each of these runs. One that a later state does not name is gone for good.
Status GarbageCollector::DeleteForgotten(const Catalog& catalog) {
  if (being_forgotten_.empty()) return {};
  const std::vector<RunId> needed = catalog.NeededRuns();
  while (!being_forgotten_.empty()) {
    const RunId run = *being_forgotten_.begin();
    if (!std::ranges::binary_search(needed, run)) {
      if (deleted_early_.erase(run) == 0) CB_TRY(DeleteBlocksOf(runs_.store(), settings_, run));
      ++reclaimed_runs_;
    }
    being_forgotten_.erase(run);
  }
  return {};
}

Status GarbageCollector::DeleteWithoutEntry(std::span<const TableId> dropped) {
  CB_ASSIGN(const Snapshot state, journal_.Sync(settings_.NewDeadline()));
  std::vector<TableId> tables(dropped.begin(), dropped.end());
  std::vector<RunId> runs;
  for (const Operation& operation : Plan(*state)) {
    // A reserved run may be in an entry that has landed unseen. A retired one never comes back.
    const auto* forget = std::get_if<ForgetRun>(&operation);
    if (forget != nullptr && !state->IsReserved(forget->run)) runs.push_back(forget->run);
    if (const auto* end = std::get_if<EndDrop>(&operation)) {
      const Drop& drop = **state->drops.Find(Drop::Key(end->name, end->id));
      // Without its blocks it must not be brought back, even if the retention is raised again.
      timers_.Expire(TimerKind::kInCatalog, TimerKey(drop));
      tables.insert(tables.end(), drop.tables.begin(), drop.tables.end());
    }
  }
  for (const TableId id : tables) {
    const Table* table = state->Find(id);
    // The commits of a CELLS table may still have to reach HBase.
    if (table == nullptr || table->base() != nullptr) continue;
    for (const Layers& layers : table->indexes) {
      for (const Layer& layer : layers) {
        if (layer.run) runs.push_back(layer.run->id);
      }
    }
  }
  // A generation shares runs with others, and with a table whose rows it has adopted. So a run that
  // one table has given up may still be in another.
  std::ranges::sort(tables);
  std::set<RunId> in_use;
  state->tables.ForEach([&](TableId id, const auto& table) {
    if (std::ranges::binary_search(tables, id)) return;
    for (const Layers& layers : table->indexes) {
      for (const Layer& layer : layers) {
        if (layer.run) in_use.insert(layer.run->id);
      }
    }
  });
  std::erase_if(runs,
                [&](RunId run) { return deleted_early_.contains(run) || in_use.contains(run); });
  if (runs.empty()) return {};
  CB_TRY(timers_.Save());
  for (const RunId run : runs) {
    CB_TRY(DeleteBlocksOf(runs_.store(), settings_, run));
    deleted_early_.insert(run);
  }
  Log(LogLevel::kInfo, fmt::format("{} is full, and {} runs that no table needs have been deleted",
                                   runs_.store().Describe(), runs.size()));
  return {};
}

Status GarbageCollector::DropAbandonedTables() {
  const auto drop = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    catalog.tables.ForEach([&](TableId id, const auto& table) {
      if (table->creator == journal_.server() && table->temporary_in != 0 &&
          table->temporary_in != journal_.session()) {
        operations.emplace_back(DropTable{id});
      }
    });
    return operations;
  };
  CB_ASSIGN(const Operations due, drop(*journal_.Current()));
  if (!due.empty()) CB_TRY(journal_.Submit({drop}, settings_.NewDeadline()));
  return {};
}

bool GarbageCollector::SweepIsDue() const {
  return next_sweep_.Expired() || settings_.orphan_retention_ms < retention_of_last_sweep_;
}

Status GarbageCollector::Sweep() {
  const std::uint64_t retention_ms = settings_.orphan_retention_ms;
  // The order matters. Whatever was listed had been reserved before, so a state read afterwards
  // either names it or has given it up for good.
  CB_ASSIGN(const auto owners, ListOwners(runs_.store(), settings_));
  std::vector<RunId> needed;
  {
    CB_ASSIGN(const Snapshot state, journal_.Sync(settings_.NewDeadline()));
    needed = state->NeededRuns();
  }
  CB_ASSIGN(const Root root, ReadRoot(runs_.store(), settings_.NewDeadline()));
  std::vector<RunId> expired;
  std::size_t kept_runs = 0;
  for (const BlockAddress& block : owners) {
    // A checkpoint's part can be published only while the root is of the generation in its key.
    const bool orphan = block.space == BlockSpace::kRun
                            ? !std::ranges::binary_search(needed, block.owner)
                            : block.number < root.generation && !root.Names(block.owner);
    if (!orphan) continue;
    if (timers_.AgeMs(TimerKind::kOrphan, block.owner) >= retention_ms) {
      expired.push_back(block.owner);
    } else if (block.space == BlockSpace::kRun) {
      ++kept_runs;
    }
  }
  timers_.EndRound(TimerKind::kOrphan);
  if (kept_runs > 0) {
    Log(LogLevel::kInfo,
        fmt::format("{} has {} runs that its journal does not name; they are kept for "
                    "hbase_orphan_retention",
                    runs_.store().Describe(), kept_runs));
  }
  for (std::size_t done = 0; done < expired.size(); done += kRunsPerEntry) {
    CB_TRY(ForgetOrphans(
        std::span(expired).subspan(done, std::min(kRunsPerEntry, expired.size() - done))));
  }
  next_sweep_ = Deadline::After(kSweepInterval);
  retention_of_last_sweep_ = retention_ms;
  return {};
}

// The entry changes nothing. That it lands proves that the state before it was the newest.
Status GarbageCollector::ForgetOrphans(std::span<const RunId> orphans) {
  CB_TRY(ConfirmStore());
  std::vector<RunId> forgotten;
  const auto forget = [&](const Catalog& catalog) -> Result<Operations> {
    const std::vector<RunId> needed = catalog.NeededRuns();
    Operations operations;
    forgotten.clear();
    for (const RunId run : orphans) {
      if (std::ranges::binary_search(needed, run)) continue;
      forgotten.push_back(run);
      operations.emplace_back(ForgetRun{run});
    }
    return operations;
  };
  CB_TRY(journal_.SubmitHarmless({forget}, settings_.NewDeadline()));
  for (const RunId run : forgotten) CB_TRY(DeleteBlocksOf(runs_.store(), settings_, run));
  return {};
}

}  // namespace coldbase::db
