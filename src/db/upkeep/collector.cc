#include "db/upkeep/collector.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/wall_clock.h"
#include "db/journal/root.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kRunsPerEntry = 256;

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

Operations Collector::Plan(const Catalog& catalog) {
  const Journal& journal = storage_.journal;
  const std::uint64_t now_ms = WallClockMs();
  const std::uint64_t lease_ms = storage_.settings.reservation_lease_ms;
  Operations operations;
  catalog.loose_runs.ForEach([&](RunId id, const LooseRun& run) {
    const std::uint64_t age_ms = now_ms - std::min(now_ms, run.since_ms);
    if (run.prepared) return;
    bool unneeded = false;
    if (run.retired) {
      unneeded = age_ms >= storage_.settings.reclaim_delay_ms && run.readers.expired();
    } else if (run.server != journal.server()) {
      unneeded = age_ms >= lease_ms;
    } else if (storage_.reservations.InUse(id)) {
      if (age_ms > lease_ms / 4) operations.emplace_back(ReserveRun{id});
    } else {
      unneeded = true;
    }
    if (unneeded && operations.size() < kRunsPerEntry) operations.emplace_back(ForgetRun{id});
  });
  catalog.drops.ForEach([&](const std::string& /*key*/, const auto& drop) {
    const std::uint64_t keep_ms = drop->server == journal.server()
                                      ? storage_.settings.drop_retention_ms.load()
                                      : drop->keep_ms;
    // Its statement may still be adding partitions.
    const Fence* fence = catalog.fences.Find(drop->name);
    if (now_ms >= drop->dropped_ms + keep_ms && (fence == nullptr || fence->taken_at != drop->id)) {
      operations.emplace_back(EndDrop{drop->name, drop->id});
    }
  });
  return operations;
}

Status Collector::Reclaim() {
  if (Plan(*storage_.journal.Current()).empty()) return {};
  Operations planned;
  const auto forget = [&](const Catalog& catalog) -> Result<Operations> {
    planned = Plan(catalog);
    return planned;
  };
  CB_TRY(storage_.journal.Submit({forget}, storage_.settings.NewDeadline()));
  for (const Operation& operation : planned) {
    const auto* forgotten = std::get_if<ForgetRun>(&operation);
    if (forgotten == nullptr) continue;
    CB_TRY(DeleteBlocksOf(storage_.store, storage_.settings, forgotten->run));
    ++reclaimed_runs_;
  }
  return {};
}

Status Collector::DropAbandonedTables() {
  Journal& journal = storage_.journal;
  const auto drop = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    catalog.tables.ForEach([&](TableId id, const auto& table) {
      if (table->creator == journal.server() && table->temporary_in != 0 &&
          table->temporary_in != journal.session()) {
        operations.emplace_back(DropTable{id});
      }
    });
    return operations;
  };
  CB_ASSIGN(const Operations due, drop(*journal.Current()));
  if (!due.empty()) CB_TRY(journal.Submit({drop}, storage_.settings.NewDeadline()));
  return {};
}

Status Collector::Sweep() {
  // The order matters. Whatever was listed had been reserved before, so a state read afterwards
  // either names it or has given it up for good.
  CB_ASSIGN(const auto owners, ListOwners(storage_.store, storage_.settings));
  if (owners.empty()) return {};
  std::vector<RunId> needed;
  {
    CB_ASSIGN(const Snapshot state, storage_.journal.Sync(storage_.settings.NewDeadline()));
    needed = state->NeededRuns();
  }
  CB_ASSIGN(const Root root, ReadRoot(storage_.store, storage_.settings.NewDeadline()));
  for (const BlockAddress& block : owners) {
    // A checkpoint's part can be published only while the root is of the generation in its key.
    const bool garbage = block.space == BlockSpace::kRun
                             ? !std::ranges::binary_search(needed, block.owner)
                             : block.number < root.generation && !root.Names(block.owner);
    if (garbage) CB_TRY(DeleteBlocksOf(storage_.store, storage_.settings, block.owner));
  }
  return {};
}

}  // namespace coldbase::db
