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

bool SamePrimaryKey(const RowMapping& before, const RowMapping& after,
                    const AlterRequest& request) {
  return SameParts(before.indexes.front(), after.indexes.front(), request.old_fields) &&
         before.definition.indexes.front().schema.key ==
             after.definition.indexes.front().schema.key;
}

// The values of a virtual column are not stored, and only the server can compute them.
bool CanBuild(const IndexMapping& index, const TableSpec& spec) {
  return std::ranges::none_of(index.parts, [&](const IndexPart& part) {
    return part.codec && spec.column(part.field).is_virtual;
  });
}

// Gives each secondary index the id of an old index that has the same entries, or else an id that
// no index has had. Returns false if such a new index cannot be built.
bool AssignIndexIds(const RowMapping& before, RowMapping& after, const AlterRequest& request) {
  const std::vector<db::IndexDefinition>& old_indexes = before.definition.indexes;
  std::vector<db::IndexDefinition>& indexes = after.definition.indexes;
  std::uint32_t& dropped_id = after.definition.dropped_index_id =
      before.definition.dropped_index_id;
  std::uint32_t last_id = dropped_id;
  for (const db::IndexDefinition& old : old_indexes) last_id = std::max(last_id, old.id);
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
    if (old < old_indexes.size()) {
      taken[old] = true;
    } else if (request.may_build_indexes && CanBuild(after.indexes[index], *after.spec)) {
      indexes[index].id = ++last_id;
    } else {
      return false;
    }
  }
  for (std::size_t old = 1; old < old_indexes.size(); ++old) {
    if (!taken[old]) dropped_id = std::max(dropped_id, old_indexes[old].id);
  }
  return true;
}

// Gives the old columns their old descriptions, which know their history. Returns false if a column
// is now stored in another way, or may no longer hold NULL.
bool InheritColumns(const RowMapping& before, RowMapping& after, const AlterRequest& request) {
  std::vector<format::Column>& columns = after.definition.indexes.front().schema.columns;
  const std::vector<format::Column> wanted = columns;
  std::ranges::copy(before.definition.indexes.front().schema.columns, columns.begin());
  for (std::uint32_t field = 0; field < after.fields.size(); ++field) {
    const std::uint32_t old = request.old_fields[field];
    const std::uint32_t position = after.indexes.front().column_of_field[field];
    if (old == kNoColumn || position == kNoColumn) continue;
    format::Column& column = columns[position];
    if (before.fields[old].fingerprint() != after.fields[field].fingerprint() ||
        (column.nullable && !wanted[position].nullable)) {
      return false;
    }
    if (wanted[position].nullable && !column.nullable)
      column.nullable = column.made_nullable = true;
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
  if (!request.may_keep_rows || request.changes_generated_values) return std::nullopt;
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
  if (after.definition.indexes.front().schema.columns.size() != column_count ||
      !SamePrimaryKey(before, after, request) || !InheritColumns(before, after, request) ||
      !SetAbsentValues(request, after) || !AssignIndexIds(before, after, request)) {
    return std::nullopt;
  }
  return std::move(after.definition);
}

std::vector<std::uint32_t> IndexesToBuild(const db::TableDefinition& before,
                                          const db::TableDefinition& planned) {
  std::vector<std::uint32_t> missing;
  for (std::uint32_t index = 1; index < planned.indexes.size(); ++index) {
    if (std::ranges::count(before.indexes, planned.indexes[index].id, &db::IndexDefinition::id) ==
        0)
      missing.push_back(index);
  }
  return missing;
}

}  // namespace coldbase::table
