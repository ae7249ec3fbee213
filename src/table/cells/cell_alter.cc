#include "table/cells/cell_alter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/wall_clock.h"
#include "cells/copy_check.h"
#include "cells/tables.h"
#include "table/cells/cell_store.h"

namespace coldbase::table {
namespace {

bool SameHBaseTable(const cells::Design& before, const cells::Design& after) {
  return before.table() == after.table() && before.external == after.external &&
         before.split_source == after.split_source;
}

// Whether HBase's cells and index entries are right for the new definition as they are.
bool KeepsCells(const RowMapping& mapping, const cells::Design& before,
                const db::TableDefinition& definition, const cells::Design& after) {
  const std::size_t indexes = mapping.indexes.size();
  if (definition.indexes.size() != indexes || before.anchor != after.anchor ||
      !std::ranges::equal(before.slots, std::span(after.slots).first(before.slots.size()))) {
    return false;
  }
  // Existing rows have no cell for a new column, which reads as NULL whatever its default is.
  const auto added =
      std::span(definition.indexes.front().schema.columns).subspan(before.slots.size());
  if (!std::ranges::all_of(added, &format::Column::absent_null)) return false;
  // An update rewrites all cells of a row only if the table has a TTL. So the cells of an existing
  // row may have different timestamps, and under a new TTL they would expire one by one.
  if (before.lifetime_s == 0 && after.lifetime_s != 0) return false;
  // HBase keeps expired cells until a compaction, and compacts the index table separately. So a
  // longer TTL could bring back a row whose index entries are gone.
  return !after.Outlives(before) || indexes == 1;
}

}  // namespace

Result<std::optional<db::TableDefinition>> PlanInstantCellAlter(const RowMapping& mapping,
                                                                const cells::Design& design,
                                                                const AlterRequest& request) {
  if (request.altered->layout != LayoutKind::kCells) return std::nullopt;
  CB_ASSIGN(CellPlan plan, CellPlan::FromOptions(*request.altered));
  plan.Inherit(design);
  if (!SameHBaseTable(design, plan.design) || design.mapped() != plan.design.mapped())
    return std::nullopt;

  CellSchema after;
  const auto build = [&](std::vector<std::uint32_t> positions) {
    return BuildCellMapping(request.altered, std::move(positions), std::move(plan), after);
  };
  // A MAPPING is only a view of cells that stay where they are, so any change to it is instant.
  if (design.mapped()) {
    CB_ASSIGN(RowMapping remapped, build({}));
    return std::move(remapped.definition);
  }
  CB_ASSIGN(std::optional<db::TableDefinition> planned, PlanKeepingRows(mapping, request, build));
  if (planned && !KeepsCells(mapping, design, *planned, after.design)) planned.reset();
  return planned;
}

Status CheckMappingKeepsColumns(const RowMapping& mapping, const AlterRequest& request) {
  const TableSpec& altered = *request.altered;
  if (mapping.spec->Option("MAPPING") != altered.Option("MAPPING")) return {};
  std::uint32_t position = 0;
  for (std::size_t field = 0; field < request.old_fields.size(); ++field) {
    if (altered.column(field).is_virtual) continue;
    const std::uint32_t old_field = request.old_fields[field];
    if (old_field != kNoColumn && mapping.indexes.front().column_of_field[old_field] != position) {
      return cells::Invalid(fmt::format(
          "column `{}` would get another's place in MAPPING; give MAPPING in the new order too",
          altered.column(field).name));
    }
    ++position;
  }
  return {};
}

Status UpdateHBaseTables(const TableLocation& table, const cells::Design& before,
                         const cells::Design& after, const Progress& progress) {
  CB_ASSIGN(const cells::Link link, LinkTo(*table.database));
  CB_ASSIGN(const auto stored, table.Resolve());
  CB_TRY(table.database->applier().Drain(stored->id, [&] { return !progress(0); }));
  if (after.external) return cells::CheckMappable(link, after);
  // HBase only hides expired cells until a compaction, so a longer TTL would bring them back.
  if (after.Outlives(before))
    CB_TRY(cells::Compact(link, after.table(), [&] { return progress(0); }));
  return cells::UpdateFamilies(link, before, after, stored->indexes.size() > 1, stored->Owner());
}

Result<CopyCheck> CheckCopyLosesNoCells(const TableLocation& table, const cells::Design& design,
                                        const Progress& progress) {
  const auto scan = [table, design,
                     start_ms = WallClockMs()](const Progress& poll) -> Result<cells::CellDigest> {
    CB_TRY(table.database->applier().Apply(table.ref.id, [&] { return !poll(0); }));
    CB_ASSIGN(const auto stored, table.Resolve());
    if (!stored->built) return cells::CellDigest(design, start_ms);
    CB_ASSIGN(const cells::Link link, LinkTo(*table.database));
    return cells::CheckAllCellsOwned(link, design, start_ms, [&] { return poll(0); });
  };
  CB_ASSIGN(const cells::CellDigest before, scan(progress));
  return CopyCheck([scan, before, name = design.table()](const Progress& poll) -> Status {
    CB_ASSIGN(const cells::CellDigest after, scan(poll));
    if (after.Matches(before, WallClockMs())) return {};
    return Fail(
        ErrorCode::kRefused,
        fmt::format("another client has written to HBase table {} while it was copied, and "
                    "the copy would lose that; stop the other writers, and run the ALTER again",
                    name.ToString()));
  });
}

}  // namespace coldbase::table
