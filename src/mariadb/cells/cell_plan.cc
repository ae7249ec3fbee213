#include "mariadb/cells/cell_plan.h"

#include <fmt/format.h>

#include <span>

#include "cells/mapping.h"
#include "mariadb/cells/cell_codec.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

cells::SqlColumn DescribeField(const Field& field) {
  using Nature = cells::SqlColumn::Nature;
  cells::SqlColumn column{.name = field.field_name.str,
                          .binary_width = BinaryWidth(field),
                          .options = CellOptionsOf(field)};
  const enum_field_types type = field.real_type();
  column.holds_milliseconds =
      type == MYSQL_TYPE_LONGLONG || type == MYSQL_TYPE_TIMESTAMP2 || type == MYSQL_TYPE_DATETIME2;
  if (column.binary_width != 0) {
    column.nature = Nature::kNumber;
  } else if (field.cmp_type() == STRING_RESULT && !IsAddress(field)) {
    column.nature = field.charset() == &my_charset_bin ? Nature::kBytes : Nature::kText;
  }
  return column;
}

Status RefuseCellOptions(const TABLE& table) {
  for (const Field* field : std::span(table.field, table.s->fields)) {
    const cells::Options own = CellOptionsOf(*field);
    if (own.empty()) continue;
    return cells::Invalid(
        fmt::format("{} of column `{}` does not apply to LAYOUT=PACKED; say LAYOUT=CELLS, or "
                    "MODIFY the column without it",
                    own.begin()->first, field->field_name.str));
  }
  const cells::Options options = CellOptionsOf(table);
  if (options.empty()) return {};
  return cells::Invalid(fmt::format(
      "{0} does not apply to LAYOUT=PACKED; say LAYOUT=CELLS, or take it away with {0}=DEFAULT",
      options.begin()->first));
}

}  // namespace

Result<std::optional<CellPlan>> CellPlan::Of(const TABLE& table) {
  if (LayoutOf(table) == Layout::kPacked) {
    CB_TRY(RefuseCellOptions(table));
    return std::nullopt;
  }
  cells::Options options = CellOptionsOf(table);
  CellPlan plan;
  CB_ASSIGN(plan.design, cells::ReadOptions(options));
  if (plan.design.external && table.found_next_number_field != nullptr) {
    return Fail(ErrorCode::kUnsupported,
                "AUTO_INCREMENT is not supported with EXTERNAL=YES, since others make keys too; "
                "leave it out");
  }
  const std::span fields(table.field, table.s->fields);
  std::vector<cells::SqlColumn> columns;
  for (const Field* field : fields) {
    if (field->stored_in_db()) {
      columns.push_back(DescribeField(*field));
    } else if (!CellOptionsOf(*field).empty()) {
      return cells::Invalid(fmt::format(
          "column `{}` is virtual, and has no cell; leave its options out", field->field_name.str));
    }
  }
  CB_ASSIGN(const std::vector<cells::Slot> slots,
            cells::PlaceColumns(options, columns, plan.design));
  // Otherwise a row would push out the one before it.
  if (plan.design.shape == cells::Shape::kVersions && !plan.design.external &&
      options.try_emplace("VERSIONS", std::to_string(INT32_MAX)).second) {
    CB_ASSIGN(const cells::Design keeping_all, cells::ReadOptions(options));
    plan.design.settings = keeping_all.settings;
  }
  auto slot = slots.begin();
  for (const Field* field : fields)
    plan.slots.push_back(field->stored_in_db() ? *slot++ : cells::Slot());
  return plan;
}

void CellPlan::Inherit(const cells::Design& earlier) {
  if (!design.named && !earlier.named) {
    design.space = earlier.space;
    design.name = earlier.name;
  }
  if (design.split_source == earlier.split_source) design.splits = earlier.splits;
}

}  // namespace coldbase::mariadb
