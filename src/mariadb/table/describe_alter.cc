#include "mariadb/table/describe_alter.h"

#include <fmt/format.h>

#include <algorithm>

#include "mariadb/table/describe_table.h"
#include "mariadb/table/refusals.h"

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
// The server reports the keys of a longer VARCHAR as dropped and added, the primary key included.
// The table layer finds out which indexes really change.
constexpr alter_table_operations kInPlaceIfPacked =
    ALTER_DROP_STORED_COLUMN | ALTER_DROP_VIRTUAL_COLUMN | ALTER_COLUMN_NULLABLE |
    ALTER_COLUMN_TYPE_CHANGE_BY_ENGINE | ALTER_ADD_NON_UNIQUE_NON_PRIM_INDEX |
    ALTER_ADD_UNIQUE_INDEX | ALTER_ADD_PK_INDEX | ALTER_DROP_PK_INDEX;
constexpr std::uint64_t kInstantOptions =
    HA_CREATE_USED_AUTO | HA_CREATE_USED_COMMENT | HA_CREATE_USED_DEFAULT_CHARSET;

bool MayKeepRows(const TABLE& altered, const Alter_inplace_info& alter, bool packed) {
  const alter_table_operations allowed = kInstant | (packed ? kInPlaceIfPacked : 0);
  return (alter.handler_flags & ~allowed) == 0 && !alter.error_if_not_empty &&
         (alter.create_info->used_fields & ~kInstantOptions) == 0 && !altered.versioned();
}

// Puts the new field's default into its table's record[0]. Returns null if rows would not all get
// the same value, or if the server has to check that value.
const uchar* RecordWithDefault(Field& field) {
  if ((field.flags & AUTO_INCREMENT_FLAG) != 0) return nullptr;
  const Virtual_column_info* expression = field.default_value;
  if (expression != nullptr && (expression->flags & ~(VCOL_SESSION_FUNC | VCOL_TIME_FUNC)) != 0)
    return nullptr;
  restore_record(field.table, s->default_values);
  if (field.set_default() != 0) return nullptr;
  const bool checked = field.check_constraint != nullptr || field.type() == MYSQL_TYPE_GEOMETRY;
  return checked && !field.is_real_null() ? nullptr : field.table->record[0];
}

// Returns each field's number in the old table, or table::kNoColumn for a new field.
std::vector<std::uint32_t> OldFields(const TABLE& altered, const Alter_inplace_info& alter) {
  std::vector<std::uint32_t> old_fields;
  List_iterator_fast<Create_field> definitions(alter.alter_info->create_list);
  while (const Create_field* definition = definitions++) {
    old_fields.push_back(definition->field == nullptr ? table::kNoColumn
                                                      : definition->field->field_index);
  }
  old_fields.resize(altered.s->fields, table::kNoColumn);
  return old_fields;
}

// PARTITION BY KEY hashes its columns in their order in the table, so moving one past another sends
// rows to other partitions.
bool ReordersPartitionColumns(const TABLE& altered, const std::vector<std::uint32_t>& old_fields) {
  if (altered.part_info == nullptr) return false;
  std::vector<std::uint32_t> order;
  for (uint field = 0; field < old_fields.size(); ++field) {
    if (bitmap_is_set(&altered.part_info->full_part_field_set, field))
      order.push_back(old_fields[field]);
  }
  return !std::ranges::is_sorted(order);
}

// If another column takes the name of a dropped one, an expression that uses the name has new
// values. The server does not report that as a change of the generated column.
bool MayChangeGeneratedValues(const TABLE& altered, const Alter_inplace_info& alter) {
  return altered.vfield != nullptr && (alter.handler_flags & ALTER_DROP_COLUMN) != 0 &&
         (alter.handler_flags & (ALTER_ADD_COLUMN | ALTER_COLUMN_NAME)) != 0;
}

table::AlterRequest RequestFor(std::shared_ptr<const table::TableSpec> spec, TABLE& altered,
                               const Alter_inplace_info& alter) {
  const bool packed = spec->layout == table::LayoutKind::kPacked;
  // ALTER IGNORE deletes the rows that a new unique key has no room for.
  const bool deletes_duplicates =
      alter.ignore && (alter.handler_flags & ALTER_ADD_UNIQUE_INDEX) != 0;
  // OPTIMIZE TABLE gives a tiered table's local space back, and must not wait for the cold rows to
  // be rewritten. So only an ALTER counts as a rebuild.
  return {.altered = std::move(spec),
          .old_fields = OldFields(altered, alter),
          .may_keep_rows = MayKeepRows(altered, alter, packed) &&
                           !ReordersPartitionColumns(altered, OldFields(altered, alter)),
          .changes_generated_values = MayChangeGeneratedValues(altered, alter),
          .may_build_indexes = packed && !deletes_duplicates,
          .rebuilds = (alter.alter_info->flags & ALTER_RECREATE) != 0 &&
                      current_thd->lex->sql_command == SQLCOM_ALTER_TABLE,
          .record_with_default = [&altered](std::uint32_t field) {
            return RecordWithDefault(*altered.field[field]);
          }};
}

}  // namespace

Result<table::AlterRequest> DescribeAlter(TABLE& altered, const Alter_inplace_info& alter) {
  CB_TRY(RefuseUnsupported(altered, *alter.create_info));
  CB_ASSIGN(auto spec, DescribeTable(altered));
  return RequestFor(std::move(spec), altered, alter);
}

Result<table::AlterRequest> DescribeColdAlter(TABLE& altered, const Alter_inplace_info& alter) {
  CB_ASSIGN(auto spec, DescribeColdPart(altered));
  return RequestFor(std::move(spec), altered, alter);
}

}  // namespace coldbase::mariadb
