#include "mariadb/table/instant_alter.h"

#include <fmt/format.h>

#include <algorithm>

#include "mariadb/table/refusals.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

constexpr alter_table_operations kAdding = ALTER_ADD_STORED_BASE_COLUMN | ALTER_ADD_VIRTUAL_COLUMN;
constexpr alter_table_operations kReordering =
    ALTER_STORED_COLUMN_ORDER | ALTER_VIRTUAL_COLUMN_ORDER;
constexpr alter_table_operations kInstant =
    kAdding | kReordering | ALTER_COLUMN_NAME | ALTER_RENAME_COLUMN | ALTER_COLUMN_DEFAULT |
    ALTER_DROP_NON_UNIQUE_NON_PRIM_INDEX | ALTER_DROP_UNIQUE_INDEX | ALTER_RENAME_INDEX |
    ALTER_INDEX_ORDER | ALTER_INDEX_IGNORABILITY | ALTER_CHANGE_INDEX_COMMENT |
    ALTER_DROP_CHECK_CONSTRAINT | ALTER_CHANGE_CREATE_OPTION | ALTER_PARTITIONED | ALTER_RENAME;
constexpr std::uint64_t kInstantOptions =
    HA_CREATE_USED_AUTO | HA_CREATE_USED_COMMENT | HA_CREATE_USED_DEFAULT_CHARSET;

bool OnlyInstantChanges(const TABLE& altered, const Alter_inplace_info& alter) {
  const alter_table_operations changes = alter.handler_flags;
  // A table is told from its earlier self by its shape, which moving columns alone need not change.
  const bool reorders_alone = (changes & kReordering) != 0 && (changes & kAdding) == 0;
  return (changes & ~kInstant) == 0 && !reorders_alone && !alter.error_if_not_empty &&
         (alter.create_info->used_fields & ~kInstantOptions) == 0 && !altered.versioned() &&
         RefuseUnsupported(altered, *alter.create_info);
}

// Gives `column` the value that all existing rows get. False if they would not all get the same, or
// it has to be checked.
bool SetAbsentValue(Field& field, const FieldCodec& codec, format::Column& column) {
  const Virtual_column_info* expression = field.default_value;
  if (expression != nullptr && (expression->flags & ~(VCOL_SESSION_FUNC | VCOL_TIME_FUNC)) != 0) {
    return false;
  }
  if (field.set_default() != 0) return false;
  const format::Value value = codec.Read(field.table->record[0]);
  if (!value.null && (field.check_constraint != nullptr || field.type() == MYSQL_TYPE_GEOMETRY)) {
    return false;
  }
  column.absent_null = value.null;
  column.absent_integer = value.integer;
  column.absent_bytes = value.bytes;
  return true;
}

// For each field of the altered table, its number before; kNoColumn for a new one.
std::vector<std::uint32_t> OldFields(const TABLE& altered, const Alter_inplace_info& alter) {
  std::vector<std::uint32_t> old_fields;
  List_iterator_fast<Create_field> definitions(alter.alter_info->create_list);
  while (const Create_field* definition = definitions++) {
    old_fields.push_back(definition->field == nullptr ? kNoColumn : definition->field->field_index);
  }
  old_fields.resize(altered.s->fields, kNoColumn);
  return old_fields;
}

bool SameParts(const IndexLayout& before, const IndexLayout& after,
               const std::vector<std::uint32_t>& old_fields) {
  return std::ranges::equal(before.parts, after.parts, [&](const auto& old, const auto& part) {
    if (!old.codec || !part.codec) return !old.codec && !part.codec;
    return old.field == old_fields[part.field] &&
           old.codec->fingerprint() == part.codec->fingerprint();
  });
}

// Gives each secondary index the id of an old one that has its entries. False if there is none.
bool InheritIndexIds(const TableLayout& before, TableLayout& after,
                     const std::vector<std::uint32_t>& old_fields) {
  const std::vector<db::IndexDefinition>& old_indexes = before.definition.indexes;
  std::vector<db::IndexDefinition>& indexes = after.definition.indexes;
  std::vector<bool> taken(old_indexes.size());
  for (std::size_t index = 1; index < indexes.size(); ++index) {
    std::size_t old = 1;
    for (; old < old_indexes.size(); ++old) {
      indexes[index].id = old_indexes[old].id;
      if (!taken[old] && indexes[index] == old_indexes[old] &&
          SameParts(before.indexes[old], after.indexes[index], old_fields)) {
        break;
      }
    }
    if (old == old_indexes.size()) return false;
    taken[old] = true;
  }
  return true;
}

using Plan = Result<std::optional<db::TableDefinition>>;

bool SamePlace(const cells::Design& before, const cells::Design& after) {
  return before.table() == after.table() && before.external == after.external &&
         before.split_source == after.split_source;
}

// Whether HBase's cells and index entries are right as they are.
bool KeepsCells(const db::TableDefinition& before, const db::TableDefinition& after) {
  const cells::Design& old = *before.cells;
  const cells::Design& design = *after.cells;
  const auto absent = [](const format::Column& column) { return column.absent_null; };
  // Cells of one row have several timestamps unless it has always had a TTL. And a longer life
  // could bring back a row without its index entries.
  return before.indexes.size() == after.indexes.size() && old.anchor == design.anchor &&
         std::ranges::equal(old.slots, std::span(design.slots).first(old.slots.size())) &&
         std::ranges::all_of(
             std::span(after.indexes.front().schema.columns).subspan(old.slots.size()), absent) &&
         (old.lifetime_s != 0 || design.lifetime_s == 0) &&
         !(design.Outlives(old) && before.indexes.size() > 1);
}

Plan KeepRows(const TableLayout& layout, TABLE& altered, const Alter_inplace_info& alter,
              std::optional<CellPlan> plan) {
  if (!OnlyInstantChanges(altered, alter)) return std::nullopt;
  const std::vector<std::uint32_t> old_fields = OldFields(altered, alter);
  const std::vector<format::Column>& old_columns = layout.definition.indexes.front().schema.columns;
  std::vector<std::uint32_t> places(old_fields.size(), kNoColumn);
  std::uint32_t column_count = old_columns.size();
  for (std::size_t field = 0; field < places.size(); ++field) {
    if (old_fields[field] != kNoColumn) {
      places[field] = layout.indexes.front().column_of_field[old_fields[field]];
    } else if (altered.field[field]->stored_in_db()) {
      places[field] = column_count++;
    }
  }
  CB_ASSIGN(TableLayout after, TableLayout::Placed(altered, places, std::move(plan)));
  std::vector<format::Column>& columns = after.definition.indexes.front().schema.columns;
  if (columns.size() != column_count ||
      !SameParts(layout.indexes[0], after.indexes[0], old_fields)) {
    return std::nullopt;
  }
  std::ranges::copy(old_columns, columns.begin());
  restore_record(&altered, s->default_values);
  for (std::size_t field = 0; field < places.size(); ++field) {
    if (old_fields[field] != kNoColumn || places[field] == kNoColumn) continue;
    if (!SetAbsentValue(*altered.field[field], after.fields[field], columns[places[field]])) {
      return std::nullopt;
    }
  }
  if (!InheritIndexIds(layout, after, old_fields)) return std::nullopt;
  if (after.design() != nullptr && !KeepsCells(layout.definition, after.definition))
    return std::nullopt;
  return std::move(after.definition);
}

}  // namespace

Status CheckRemapping(const TABLE& table, const TableLayout& layout, const TABLE& altered,
                      const Alter_inplace_info& alter, const cells::Design& design) {
  if (CellOptionsOf(table)["MAPPING"] != CellOptionsOf(altered)["MAPPING"]) return {};
  std::uint32_t place = 0;
  const std::vector<std::uint32_t> old_fields = OldFields(altered, alter);
  for (std::size_t field = 0; field < old_fields.size(); ++field) {
    if (!altered.field[field]->stored_in_db()) continue;
    if (old_fields[field] != kNoColumn &&
        layout.indexes.front().column_of_field[old_fields[field]] != place) {
      return cells::Invalid(fmt::format(
          "column `{}` would get another's place in MAPPING; give MAPPING in the new order too",
          design.slots[place].column));
    }
    ++place;
  }
  return {};
}

bool ChangesDatabase(const TABLE& table, const TABLE& altered) {
  return std::string_view(table.s->db.str) != altered.s->db.str;
}

Plan PlanInstantAlter(const TABLE& table, const TableLayout& layout, TABLE& altered,
                      const Alter_inplace_info& alter) {
  CB_ASSIGN(std::optional<CellPlan> plan, CellPlan::Of(altered));
  const cells::Design* old = layout.design();
  if (plan.has_value() != (old != nullptr)) return std::nullopt;
  if (!plan) return KeepRows(layout, altered, alter, std::nullopt);

  plan->Inherit(*old);
  // A partition with options of its own does not fit the table's.
  if (!SamePlace(*old, plan->design) || old->mapped() != plan->design.mapped() ||
      !TableLayout::Fits(table, layout.definition)) {
    return std::nullopt;
  }
  if (!old->mapped()) return KeepRows(layout, altered, alter, std::move(plan));
  CB_TRY(RefuseUnsupported(altered, *alter.create_info));
  CB_ASSIGN(TableLayout remapped, TableLayout::Placed(altered, {}, std::move(plan)));
  return std::move(remapped.definition);
}

}  // namespace coldbase::mariadb
