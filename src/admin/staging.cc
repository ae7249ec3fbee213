#include "admin/staging.h"

#include <fmt/core.h>

#include "admin/access.h"
#include "table/cells/stored_design.h"

namespace coldbase::admin {
namespace {

auto LastChanges(const db::Table& table) {
  return std::tuple(table.defined_at, table.emptied_at, table.written_at);
}

}  // namespace

Result<db::WriteRows> Staging::Stage(const db::Table& table) {
  if (const auto known = tables_.find(table.id);
      known != tables_.end() && known->second.first == LastChanges(table)) {
    return known->second.second;
  }
  CB_ASSIGN(db::WriteRows write, table.base() == nullptr ? StageLayers(table) : StageCells(table));
  tables_[table.id] = {LastChanges(table), write};
  return write;
}

Result<db::WriteRows> Staging::StageLayers(const db::Table& table) {
  db::WriteRows write{.added_rows = static_cast<std::int64_t>(table.rows)};
  for (std::size_t index = 0; index < table.indexes.size(); ++index) {
    std::vector<db::Run>& runs = write.indexes.emplace_back().runs;
    for (const db::Layer& layer : table.indexes[index]) {
      if (!layer.run) {
        db::IndexCursor cursor(source_.runs().reader(), table.SchemaOf(index), {&layer, 1},
                               db::Tombstones::kShow);
        CB_ASSIGN(auto run,
                  WriteRun(cursor, *table.SchemaOf(index), std::nullopt, target_, on_bytes_));
        if (run) runs.push_back(std::move(*run));
        continue;
      }
      if (!runs_.contains(layer.run->id)) {
        CB_ASSIGN(db::Run copy, CopyRun(source_.runs(), *layer.run, target_, on_bytes_));
        runs_.emplace(layer.run->id, std::move(copy));
      }
      runs.push_back(runs_[layer.run->id]);
    }
  }
  return write;
}

// A CELLS table is read from HBase, which has no snapshots. So the copy is consistent only if
// nothing was committed to the table while it was read.
Result<db::WriteRows> Staging::StageCells(const db::Table& table) {
  CB_ASSIGN(const cells::Design design, table::DecodeDesign(*table.base()));
  db::WriteRows write{.indexes = std::vector<db::IndexChanges>(table.indexes.size())};
  if (design.external) return write;
  for (std::uint32_t index = 0; index < table.indexes.size(); ++index) {
    CB_ASSIGN(const auto cursor,
              source_.base_tables().OpenIndex(table, index, {}, db::Caching::kBypass));
    // One column of a committed row says which of its cells have changed. Every row of the copy is
    // new, which an empty value in that column means.
    const auto cleared =
        index == 0 ? std::optional(design.Find(cells::Role::kChanges)) : std::nullopt;
    CB_ASSIGN(auto run, WriteRun(*cursor, *table.SchemaOf(index), cleared, target_, on_bytes_));
    if (!run) continue;
    if (index == 0) write.added_rows = static_cast<std::int64_t>(run->entries);
    write.indexes[index].runs.push_back(std::move(*run));
  }
  CB_ASSIGN(const db::Snapshot after, source_.journal().Sync(source_.settings().NewDeadline()));
  const db::Table* now = after->Find(table.id);
  if (!table.built || (now != nullptr && LastChanges(*now) == LastChanges(table))) return write;
  return Fail(ErrorCode::kSnapshotTooOld,
              fmt::format("{} has LAYOUT=CELLS, which has no snapshots, and keeps changing; stop "
                          "the writes to it, or choose the other tables with --table",
                          Shown(table.name)));
}

}  // namespace coldbase::admin
