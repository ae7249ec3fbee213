#include "table/cells/cell_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "cells/mapping.h"
#include "table/cells/stored_design.h"

namespace coldbase::table {
namespace {

cells::SqlColumn DescribeForMapping(const Column& column, const cells::Options& options) {
  using Nature = cells::SqlColumn::Nature;
  cells::SqlColumn described{
      .name = column.name, .binary_width = BinaryWidth(column), .options = options};
  described.holds_milliseconds = column.type == SqlType::kBigInt ||
                                 column.type == SqlType::kTimestamp ||
                                 column.type == SqlType::kDatetime;
  if (described.binary_width != 0) {
    described.nature = Nature::kNumber;
  } else if (column.is_string() || !column.members.empty()) {
    described.nature = column.charset == "binary" ? Nature::kBytes : Nature::kText;
  }
  return described;
}

// Adds a column of the primary index that is no SQL column.
std::uint32_t AddSlot(RowMappingBuilder& builder, cells::Design& design,
                      const format::Column& column, cells::Slot slot) {
  const std::uint32_t position = builder.AddColumn(column);
  design.slots.resize(std::max<std::size_t>(design.slots.size(), position + 1));
  design.slots[position] = std::move(slot);
  return position;
}

// A mapped table is ordered as HBase orders its cells: by row key, then by qualifier, then by
// descending timestamp.
void AddMappedKey(RowMappingBuilder& builder, CellPlan& plan) {
  const format::Column name{.kind = format::ColumnKind::kBytes, .escaped = true};
  builder.AddPrimaryKeyColumn(AddSlot(builder, plan.design, name, {cells::Role::kRowKey}), false);
  if (plan.design.row_per_cell()) {
    const auto slot = std::ranges::find(plan.slots, cells::Role::kQualifier, &cells::Slot::role);
    const std::uint32_t column = builder.position(slot - plan.slots.begin());
    builder.index_definition().schema.columns[column] = name;
    builder.AddPrimaryKeyColumn(column, false);
  }
  if (plan.design.shape == cells::Shape::kVersions) {
    builder.AddPrimaryKeyColumn(AddSlot(builder, plan.design, {}, {cells::Role::kVersion}), true);
  }
}

// HBase has no empty rows, so a row whose columns are all NULL needs one cell to exist. That is the
// cell of the key's first column, or else an empty marker cell.
void ChooseAnchor(RowMappingBuilder& builder, CellPlan& plan) {
  if (const std::uint32_t field = builder.index().parts.front().field; field != kNoColumn) {
    plan.design.anchor = builder.position(field);
    return;
  }
  if (plan.design.row_per_cell()) return;
  // The marker goes into the first stored column's family, which adding columns does not change.
  std::pair<std::uint32_t, std::string> first(kNoColumn, "");
  for (std::size_t field = 0; field < plan.slots.size(); ++field) {
    const std::string& family = plan.slots[field].family;
    if (!family.empty()) first = std::min(first, {builder.position(field), family});
  }
  const cells::Slot marker{.role = cells::Role::kMarker,
                           .family = first.second,
                           .qualifier = std::string(cells::kMarkerQualifier)};
  plan.design.anchor = AddSlot(builder, plan.design, {format::ColumnKind::kBytes, true}, marker);
}

}  // namespace

Result<CellPlan> CellPlan::FromOptions(const TableSpec& spec) {
  cells::Options options = spec.options;
  CellPlan plan;
  CB_ASSIGN(plan.design, cells::ReadOptions(options));
  if (plan.design.external && spec.auto_increment) {
    return Fail(ErrorCode::kUnsupported,
                "AUTO_INCREMENT is not supported with EXTERNAL=YES, since others make keys too; "
                "leave it out");
  }
  std::vector<cells::SqlColumn> columns;
  for (std::size_t field = 0; field < spec.fields.size(); ++field) {
    const Column& column = spec.column(field);
    if (!column.is_virtual) {
      columns.push_back(DescribeForMapping(column, spec.fields[field].options));
    } else if (!spec.fields[field].options.empty()) {
      return cells::Invalid(fmt::format(
          "column `{}` is virtual, and has no cell; leave its options out", column.name));
    }
  }
  CB_ASSIGN(const std::vector<cells::Slot> slots,
            cells::PlaceColumns(options, columns, plan.design));
  // Where each version of a cell is an SQL row, HBase's default of one version would make every
  // insert push out the row before it.
  if (plan.design.shape == cells::Shape::kVersions && !plan.design.external &&
      options.try_emplace("VERSIONS", std::to_string(INT32_MAX)).second) {
    CB_ASSIGN(const cells::Design keeping_all, cells::ReadOptions(options));
    plan.design.settings = keeping_all.settings;
  }
  auto slot = slots.begin();
  for (const Column& column : spec.schema.columns)
    plan.slots.push_back(column.is_virtual ? cells::Slot() : *slot++);
  return plan;
}

CellPlan CellPlan::FromDesign(const cells::Design& stored,
                              std::span<const std::uint32_t> positions) {
  CellPlan plan{stored};
  plan.design.slots.clear();
  for (const std::uint32_t position : positions) {
    plan.slots.push_back(position == kNoColumn ? cells::Slot() : stored.slots.at(position));
  }
  return plan;
}

void CellPlan::Inherit(const cells::Design& earlier) {
  if (!design.named && !earlier.named) {
    design.space = earlier.space;
    design.name = earlier.name;
  }
  if (design.split_source == earlier.split_source) design.splits = earlier.splits;
}

Result<RowMapping> BuildCellMapping(std::shared_ptr<const TableSpec> shared_spec,
                                    std::vector<std::uint32_t> positions, CellPlan plan,
                                    CellSchema& cells, const db::TableDefinition* stored) {
  const TableSpec& spec = *shared_spec;
  cells::Design& design = plan.design;
  RowMappingBuilder builder(std::move(shared_spec), std::move(positions),
                            RowMappingBuilder::Values::kReadable);
  for (std::uint32_t field = 0; field < spec.fields.size(); ++field) {
    CB_ASSIGN(CellCodec codec, CellCodec::For(spec, field, plan.slots[field], design.mapped()));
    cells.codecs.push_back(std::move(codec));
    cells.in_mapped_key.push_back(design.mapped() && design.IsInKey(plan.slots[field].role));
  }

  CB_TRY(builder.StartPrimaryIndex());
  if (!design.mapped()) {
    CB_TRY(builder.AddPrimaryKey());
  } else if (spec.system_versioned) {
    return Fail(ErrorCode::kUnsupported,
                "SYSTEM VERSIONING is not supported with MAPPING; map :timestamp");
  } else {
    if (!spec.schema.keys.empty()) {
      CB_ASSIGN(cells.mapped_key, MappedKey::For(spec, design, plan.slots, cells.codecs));
    }
    AddMappedKey(builder, plan);
  }
  ChooseAnchor(builder, plan);
  AddSlot(builder, design, {format::ColumnKind::kBytes}, {cells::Role::kChanges});
  design.slots.resize(builder.index_definition().schema.columns.size());
  for (std::size_t field = 0; field < spec.fields.size(); ++field) {
    if (builder.position(field) != kNoColumn)
      design.slots[builder.position(field)] = plan.slots[field];
  }

  CB_ASSIGN(RowMapping mapping, builder.Finish(stored));
  mapping.definition.base = EncodeDesign(design);
  cells.design = std::move(design);
  return mapping;
}

}  // namespace coldbase::table
