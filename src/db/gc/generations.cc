#include "db/gc/generations.h"

#include <algorithm>

#include "base/random.h"
#include "db/journal/reservations.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kGenerationsPerEntry = 256;
constexpr std::chrono::minutes kTimerSaveInterval(1);

Status ShareRuns(const Table& source, const std::vector<BuiltIndex>& built,
                 CreateGeneration& create) {
  create.source = source.id;
  create.rows = source.rows;
  for (std::size_t index = 0; index < create.indexes.size(); ++index) {
    const std::uint32_t id = create.definition.indexes[index].id;
    if (const auto added = std::ranges::find(built, id, &BuiltIndex::id); added != built.end()) {
      create.indexes[index] = added->runs;
      continue;
    }
    const Layers* layers = source.LayersOf(id, index);
    if (layers == nullptr) return TableChanged();
    for (const Layer& layer : *layers) {
      if (!layer.run) return TableChanged();
      create.indexes[index].push_back(*layer.run);
    }
  }
  return {};
}

}  // namespace

Result<Generations::Created> Generations::Create(TierId tier, const std::string& name,
                                                 const TableDefinition& definition, TableId source,
                                                 const std::vector<BuiltIndex>& built) {
  Created created{.ref = {RandomId()}, .pin = std::make_shared<const int>()};
  {
    const std::scoped_lock lock(mutex_);
    pins_[created.ref.id] = created.pin;
  }
  const auto create = [&](const Catalog& catalog) -> Result<Operations> {
    CreateGeneration operation{created.ref.id, tier, name, definition};
    operation.indexes.resize(definition.indexes.size());
    if (source != 0) {
      const Table* table = catalog.Find(source);
      if (table == nullptr) return TableChanged();
      CB_TRY(ShareRuns(*table, built, operation));
    }
    for (const BuiltIndex& index : built) {
      for (const Run& run : index.runs) CB_TRY(CheckReserved(catalog, run));
    }
    return Operations{std::move(operation)};
  };
  CB_ASSIGN(const Snapshot state, journal_.SubmitHarmless({create}, settings_.NewDeadline()));
  created.ref.defined_at = state->Find(created.ref.id)->defined_at;
  return created;
}

bool Generations::IsOwn(const Table& generation) const {
  return generation.creator == journal_.server() || (generation.creator == 0 && !settings_.shared);
}

std::set<TableId> Generations::Pinned() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(pins_, [](const auto& pin) { return pin.second.expired(); });
  std::set<TableId> pinned;
  for (const auto& [id, pin] : pins_) pinned.insert(id);
  return pinned;
}

Status Generations::Collect(const ReadUses& read_uses) {
  // A generation is pinned before the catalog has it, and until the server's record has it. Read in
  // this order, one of the last two shows every new generation that the first shows.
  const Snapshot state = journal_.Current();
  const std::set<TableId> pinned = Pinned();
  CB_ASSIGN(const auto uses, read_uses());

  std::vector<TableId> expired;
  state->tables.ForEach([&](TableId id, const auto& table) {
    const auto use = uses.find(table->tier);
    if (use == uses.end() || !IsOwn(*table) || pinned.contains(id) ||
        use->second.needed.contains(id))
      return;
    const std::uint64_t retention_ms =
        use->second.dropped ? settings_.drop_retention_ms : settings_.orphan_retention_ms;
    // The timer starts again when the table is dropped, so that all its generations go together.
    const std::uint64_t timer = id + (use->second.dropped ? 1 : 0);
    if (timers_.AgeMs(RetentionTimers::Kind::kInCatalog, timer) >= retention_ms &&
        expired.size() < kGenerationsPerEntry) {
      expired.push_back(id);
    }
  });
  timers_.EndRound(RetentionTimers::Kind::kInCatalog);
  if (next_save_.Expired()) {
    static_cast<void>(timers_.Save());  // A timer that is not saved only delays a deletion.
    next_save_ = Deadline::After(kTimerSaveInterval);
  }
  if (expired.empty()) return {};

  const auto drop = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    for (const TableId id : expired) {
      if (catalog.Find(id) != nullptr) operations.emplace_back(DropTable{id});
    }
    return operations;
  };
  CB_TRY(journal_.SubmitHarmless({drop}, settings_.NewDeadline()));
  return {};
}

std::set<TierId> TiersIn(const Catalog& catalog) {
  std::set<TierId> tiers;
  catalog.tables.ForEach([&](TableId /*id*/, const auto& table) {
    if (table->tier != 0) tiers.insert(table->tier);
  });
  return tiers;
}

}  // namespace coldbase::db
