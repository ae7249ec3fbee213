#include "table/layout/alter_request.h"

#include <algorithm>

namespace coldbase::table {
namespace {

bool SameParts(const IndexMapping& before, const IndexMapping& after,
               const std::vector<std::uint32_t>& old_fields) {
  return std::ranges::equal(before.parts, after.parts, [&](const auto& old, const auto& part) {
    if (!old.codec || !part.codec) return !old.codec && !part.codec;
    return old.field == old_fields[part.field] &&
           old.codec->fingerprint() == part.codec->fingerprint();
  });
}

// Gives each secondary index the id of an old index that has the same entries. Returns false if an
// index has no such predecessor.
bool InheritIndexIds(const RowMapping& before, RowMapping& after, const AlterRequest& request) {
  const std::vector<db::IndexDefinition>& old_indexes = before.definition.indexes;
  std::vector<db::IndexDefinition>& indexes = after.definition.indexes;
  std::vector<bool> taken(old_indexes.size());
  for (std::size_t index = 1; index < indexes.size(); ++index) {
    std::size_t old = 1;
    for (; old < old_indexes.size(); ++old) {
      indexes[index].id = old_indexes[old].id;
      db::IndexDefinition offered = old_indexes[old];
      if (request.may_change_uniqueness) offered.unique_parts = indexes[index].unique_parts;
      if (!taken[old] && indexes[index] == offered &&
          SameParts(before.indexes[old], after.indexes[index], request.old_fields)) {
        break;
      }
    }
    if (old == old_indexes.size()) return false;
    taken[old] = true;
  }
  return true;
}

// Records what each new column holds in the rows that were written before it was added.
bool SetAbsentValues(const AlterRequest& request, RowMapping& after) {
  for (std::uint32_t field = 0; field < after.fields.size(); ++field) {
    const std::uint32_t position = after.indexes.front().column_of_field[field];
    if (request.old_fields[field] != kNoColumn || position == kNoColumn) continue;
    const Byte* const record = request.record_with_default(field);
    if (record == nullptr) return false;
    const format::Value value = after.fields[field].Read(record);
    format::Column& column = after.definition.indexes.front().schema.columns[position];
    column.absent_null = value.null;
    column.absent_integer = value.integer;
    column.absent_bytes = value.bytes;
  }
  return true;
}

}  // namespace

Result<std::optional<db::TableDefinition>> PlanKeepingRows(const RowMapping& before,
                                                           const AlterRequest& request,
                                                           const MappingFactory& build) {
  if (!request.may_keep_rows) return std::nullopt;
  const std::vector<std::uint32_t>& old_fields = request.old_fields;
  const std::vector<format::Column>& old_columns = before.definition.indexes.front().schema.columns;
  std::vector<std::uint32_t> positions(old_fields.size(), kNoColumn);
  std::uint32_t column_count = old_columns.size();
  for (std::size_t field = 0; field < positions.size(); ++field) {
    if (old_fields[field] != kNoColumn) {
      positions[field] = before.indexes.front().column_of_field[old_fields[field]];
    } else if (!request.altered->column(field).is_virtual) {
      positions[field] = column_count++;
    }
  }

  CB_ASSIGN(RowMapping after, build(std::move(positions)));
  std::vector<format::Column>& columns = after.definition.indexes.front().schema.columns;
  if (columns.size() != column_count ||
      !SameParts(before.indexes.front(), after.indexes.front(), old_fields)) {
    return std::nullopt;
  }
  std::ranges::copy(old_columns, columns.begin());
  if (!SetAbsentValues(request, after) || !InheritIndexIds(before, after, request)) {
    return std::nullopt;
  }
  return std::move(after.definition);
}

}  // namespace coldbase::table
