#include "db/journal/run_store.h"

#include <algorithm>

namespace coldbase::db {

RunStore::RunStore(store::Store& store, const Settings& settings, Journal& journal)
    : store_(store),
      settings_(settings),
      reservations_(journal, settings),
      reader_(store, settings, [&journal, &settings](RunId run) -> Result<bool> {
        CB_ASSIGN(const Snapshot state, journal.Sync(settings.NewDeadline()));
        return !std::ranges::binary_search(state->NeededRuns(), run);
      }) {}

Result<std::unique_ptr<RunWriter>> RunStore::NewRun(const format::Schema& schema, RunBatch* batch) {
  RunBatch alone;
  if (batch == nullptr) batch = &alone;
  if (batch->spare_ids.empty()) {
    CB_ASSIGN(batch->spare_ids,
              reservations_.Reserve(std::max<std::size_t>(batch->expected_runs, 1)));
  }
  ReservedId id = std::move(batch->spare_ids.back());
  batch->spare_ids.pop_back();
  return std::make_unique<RunWriter>(store_, settings_, schema, std::move(id));
}

Result<std::optional<Run>> RunStore::Merge(std::shared_ptr<const format::Schema> schema,
                                           std::span<const Layer> layers, Tombstones tombstones,
                                           const std::function<Status(IndexCursor&)>& on_entry) {
  const format::Schema& shape = *schema;
  IndexCursor cursor(reader_, std::move(schema), layers, tombstones, Caching::kBypass);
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
