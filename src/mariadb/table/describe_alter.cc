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
constexpr std::uint64_t kInstantOptions =
    HA_CREATE_USED_AUTO | HA_CREATE_USED_COMMENT | HA_CREATE_USED_DEFAULT_CHARSET;

bool OnlyInstantChanges(const TABLE& altered, const Alter_inplace_info& alter) {
  const alter_table_operations changes = alter.handler_flags;
  // After a crash, the engine tells the old definition from the new by comparing types and keys.
  // Swapping two columns of one type would leave those the same, so moving columns alone is a copy.
  const bool reorders_alone = (changes & kReordering) != 0 && (changes & kAdding) == 0;
  return (changes & ~kInstant) == 0 && !reorders_alone && !alter.error_if_not_empty &&
         (alter.create_info->used_fields & ~kInstantOptions) == 0 && !altered.versioned();
}

// Puts the new field's default into its table's record[0]. Returns null if rows would not all get
// the same value, or if the server has to check that value.
const uchar* RecordWithDefault(Field& field) {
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

table::AlterRequest RequestFor(std::shared_ptr<const table::TableSpec> spec, TABLE& altered,
                               const Alter_inplace_info& alter) {
  return {.altered = std::move(spec),
          .old_fields = OldFields(altered, alter),
          .may_keep_rows = OnlyInstantChanges(altered, alter),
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
