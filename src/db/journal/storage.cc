#include "db/journal/storage.h"

#include <algorithm>
#include <thread>

#include "db/index/cell_cursor.h"

namespace coldbase::db {

namespace {

std::optional<cells::Link> LinkTo(const store::Store& store, const Settings& settings,
                                  ThreadPool* pool) {
  if (store.cluster() == nullptr) return std::nullopt;
  return cells::Link{*store.cluster(), [&settings] { return settings.NewDeadline(); }, pool};
}

// Most tasks wait for the store, so the pool has more threads than the machine has cores.
std::unique_ptr<ThreadPool> NewPool(const Settings& settings) {
  if (!settings.background) return nullptr;
  return std::make_unique<ThreadPool>(std::max(16U, 2 * std::thread::hardware_concurrency()));
}

}  // namespace

Storage::Storage(store::Store& backing, const Settings& all_settings, ServerId server,
                 Journal::Observer observer)
    : store(backing),
      settings(all_settings),
      pool(NewPool(settings)),
      link(LinkTo(store, settings, pool.get())),
      journal(store, settings, server, std::move(observer)),
      reservations(journal, settings),
      reader(store, settings, pool.get(), [this](RunId run) -> Result<bool> {
        CB_ASSIGN(const Snapshot state, journal.Sync(settings.NewDeadline()));
        return !std::ranges::binary_search(state->NeededRuns(), run);
      }) {}

Layers Storage::Unapplied(const Table& table, std::uint32_t index) const {
  const Layers& layers = table.indexes[index];
  if (!table.built) return layers;
  return {std::ranges::upper_bound(layers, applied.Of(table.id), {}, &Layer::timestamp),
          layers.end()};
}

std::unique_ptr<IndexCursor> Storage::OpenIndex(const Table& table, std::uint32_t index,
                                                const Layers& own, Caching caching) {
  Layers layers = Unapplied(table, index);
  layers.insert(layers.end(), own.begin(), own.end());
  auto cursor = std::make_unique<IndexCursor>(reader, table.SchemaOf(index), layers,
                                              Tombstones::kSkip, caching);
  if (table.built) {
    const IndexDefinition& definition = table.definition->indexes[index];
    cursor->Underlay(
        std::make_unique<CellCursor>(link.value(), *table.design(), definition.schema,
                                     index == 0 ? std::nullopt : std::optional(definition.id)));
  }
  return cursor;
}

Result<std::unique_ptr<RunWriter>> Storage::NewRun(const format::Schema& schema, Outbox* outbox) {
  Outbox alone;
  if (outbox == nullptr) outbox = &alone;
  if (outbox->spare_ids.empty()) {
    CB_ASSIGN(outbox->spare_ids,
              reservations.Reserve(std::max<std::size_t>(outbox->expected_runs, 1)));
  }
  ReservedId id = std::move(outbox->spare_ids.back());
  outbox->spare_ids.pop_back();
  return std::make_unique<RunWriter>(store, settings, pool.get(), schema, std::move(id));
}

Result<std::optional<Run>> Storage::Merge(std::shared_ptr<const format::Schema> schema,
                                          std::span<const Layer> layers, Tombstones tombstones,
                                          const std::function<Status(IndexCursor&)>& on_entry) {
  const format::Schema& shape = *schema;
  IndexCursor cursor(reader, std::move(schema), layers, tombstones, Caching::kBypass);
  CB_TRY(cursor.Seek(""));
  if (!cursor.Valid()) return std::nullopt;
  CB_ASSIGN(const auto writer, NewRun(shape));
  std::vector<format::Value> row;
  while (cursor.Valid()) {
    CB_TRY(on_entry(cursor));
    CB_TRY(cursor.ReadAll(row));
    CB_TRY(writer->Add(cursor.key(), row, cursor.deleted()));
    CB_TRY(cursor.Next());
  }
  CB_ASSIGN(Run run, writer->Finish());
  return run;
}

}  // namespace coldbase::db
