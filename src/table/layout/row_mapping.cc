#include "table/layout/row_mapping.h"

#include <algorithm>

#include "format/record.h"

namespace coldbase::table {
namespace {

// Clears what depends on the table's past ALTERs and cannot be derived from its SQL definition,
// such as the ids of the indexes and the values of added columns in older rows.
std::vector<db::IndexDefinition> WithoutHistory(std::vector<db::IndexDefinition> indexes) {
  for (db::IndexDefinition& index : indexes) {
    index.id = 0;
    for (format::Column& column : index.schema.columns) {
      column = {column.kind, column.nullable, column.width};
    }
  }
  return indexes;
}

}  // namespace

Failure DefinitionMismatch() {
  return Fail(ErrorCode::kCorrupt,
              "its columns, keys or collations are not those that its rows were stored with; "
              "restore its .frm file, or the server version that stored it");
}

Status AdoptStoredDefinition(RowMapping& mapping, const db::TableDefinition& stored) {
  // The records are compared as values, since another version may have added optional fields.
  CB_ASSIGN(const auto ours, format::DecodeRecord<StoredLayout>(mapping.definition.layout));
  CB_ASSIGN(const auto theirs, format::DecodeRecord<StoredLayout>(stored.layout));
  if (ours != theirs ||
      WithoutHistory(mapping.definition.indexes) != WithoutHistory(stored.indexes)) {
    return DefinitionMismatch();
  }
  mapping.definition = stored;
  return {};
}

RowMappingBuilder::RowMappingBuilder(std::shared_ptr<const TableSpec> spec,
                                     std::vector<std::uint32_t> positions, Values values)
    : mapping_{std::move(spec)},
      spec_(*mapping_.spec),
      readable_(values == Values::kReadable),
      stored_{std::move(positions)} {
  for (std::size_t field = 0; field < spec_.fields.size(); ++field) {
    stored_.fingerprints.push_back(mapping_.fields.emplace_back(spec_, field).fingerprint());
  }
  mapping_.index_of_key.resize(spec_.schema.keys.size());
}

void RowMappingBuilder::StartIndex(std::uint32_t key) {
  const auto number = static_cast<std::uint32_t>(mapping_.indexes.size());
  if (key != kNoKey) mapping_.index_of_key[key] = number;
  mapping_.indexes.push_back(
      {.key_number = key, .column_of_field = std::vector(spec_.fields.size(), kNoColumn)});
  mapping_.definition.indexes.push_back({.id = number});
}

Status RowMappingBuilder::KeepUnusedColumns(const std::vector<std::uint32_t>& unused,
                                            const format::Schema& stored) {
  for (const std::uint32_t column : unused) {
    if (column >= stored.columns.size()) return DefinitionMismatch();
    unused_[column] = stored.columns[column];
  }
  mapping_.unused_columns = stored_.unused_columns = unused;
  return {};
}

Status RowMappingBuilder::StartPrimaryIndex() {
  StartIndex(spec_.primary_key());
  std::vector<std::uint32_t>& positions = stored_.positions;
  for (std::uint32_t next = 0; positions.size() < spec_.fields.size();) {
    positions.push_back(spec_.column(positions.size()).is_virtual ? kNoColumn : next++);
  }
  std::vector<format::Column>& columns = index_definition().schema.columns;
  std::vector<bool> used;
  const auto place = [&](std::uint32_t position, const format::Column& column) {
    columns.resize(std::max<std::size_t>(columns.size(), position + 1));
    used.resize(columns.size());
    columns[position] = column;
    used[position] = true;
  };
  for (const auto& [position, column] : unused_) place(position, column);
  for (std::size_t field = 0; field < spec_.fields.size(); ++field) {
    const std::uint32_t column = positions[field];
    if (spec_.column(field).is_virtual != (column == kNoColumn)) return DefinitionMismatch();
    if (column != kNoColumn) place(column, ValueColumn(field));
  }
  for (std::size_t column = used.size(); column > 0; --column) {
    if (!used[column - 1]) gaps_.push_back(column - 1);
  }
  index().column_of_field = positions;
  return {};
}

Status RowMappingBuilder::AddPrimaryKey() {
  if (index().key_number == kNoKey) {
    AddPart({}, false);
  } else {
    CB_TRY(AddDeclaredParts(spec_.schema.keys[index().key_number]));
  }
  for (const IndexPart& part : index().parts) {
    index_definition().primary_columns.push_back(part.column);
  }
  return {};
}

void RowMappingBuilder::AddPrimaryKeyColumn(std::uint32_t column, bool descending) {
  index().parts.push_back({.column = column});
  index_definition().schema.key.push_back({column, descending});
  index_definition().primary_columns.push_back(column);
  ++index_definition().unique_parts;
}

// An ALTER that makes a unique key nullable leaves the keys in their order. The server sorts them
// the next time that it writes the definition, even for ADD PARTITION, which changes no stored
// table. So each stored index is looked for among the keys.
Status RowMappingBuilder::AddIndexesAsStored(std::vector<std::uint32_t> keys,
                                             const db::TableDefinition& stored) {
  CB_ASSIGN(const auto theirs, format::DecodeRecord<StoredLayout>(stored.layout));
  if (stored.indexes.size() != keys.size() + 1) return DefinitionMismatch();
  std::vector<std::uint64_t>& ours = stored_.fingerprints;
  for (auto key = keys.begin(); key != keys.end();) {
    const std::size_t count_before = ours.size();
    const db::IndexDefinition& wanted = stored.indexes[mapping_.indexes.size()];
    CB_TRY(AddSecondaryIndex(*key));
    if (std::ranges::mismatch(ours, theirs.fingerprints).in1 == ours.end() &&
        index_definition().unique_parts == wanted.unique_parts) {
      keys.erase(key);
      key = keys.begin();
      continue;
    }
    ours.resize(count_before);
    mapping_.indexes.pop_back();
    mapping_.definition.indexes.pop_back();
    ++key;
  }
  return keys.empty() ? Status() : DefinitionMismatch();
}

Result<RowMapping> RowMappingBuilder::Finish(const db::TableDefinition* stored) {
  std::vector<std::uint32_t> keys;
  for (std::uint32_t key = 0; key < spec_.schema.keys.size(); ++key) {
    if (!spec_.schema.keys[key].primary) keys.push_back(key);
  }
  if (stored != nullptr) {
    CB_TRY(AddIndexesAsStored(std::move(keys), *stored));
  } else {
    for (const std::uint32_t key : keys) CB_TRY(AddSecondaryIndex(key));
  }
  mapping_.definition.layout = format::EncodeRecord(stored_);
  mapping_.definition.logical_schema = format::EncodeRecord(spec_.schema);
  return std::move(mapping_);
}

Status RowMappingBuilder::AddSecondaryIndex(std::uint32_t key) {
  StartIndex(key);
  CB_TRY(AddDeclaredParts(spec_.schema.keys[key]));
  const std::vector<IndexPart>& primary_parts = mapping_.indexes.front().parts;
  for (std::size_t i = 0; i < primary_parts.size(); ++i) {
    const IndexPart& wanted = primary_parts[i];
    const auto same = std::ranges::find_if(index().parts, [&](const IndexPart& part) {
      return part.field == wanted.field && part.prefix_bytes == wanted.prefix_bytes;
    });
    const bool descending = mapping_.definition.indexes.front().schema.key[i].descending;
    const std::uint32_t column =
        same != index().parts.end() ? same->column : AddPart(wanted, descending);
    index_definition().primary_columns.push_back(column);
  }
  return {};
}

Status RowMappingBuilder::AddDeclaredParts(const Key& key) {
  for (const KeyPart& declared : key.parts) {
    CB_ASSIGN(KeyPartCodec codec, KeyPartCodec::For(spec_, declared, readable_));
    const std::uint32_t column = position(declared.field);
    stored_.fingerprints.push_back(codec.fingerprint());
    stored_.fingerprints.push_back(column != kNoColumn ? column
                                                       : std::uint64_t{kNoColumn} + declared.field);
    IndexPart part{.field = declared.field};
    if (!codec.covers_field()) part.prefix_bytes = declared.bytes;
    part.codec = std::move(codec);
    AddPart(std::move(part), declared.descending);
  }
  // Two values of a hashed key may have the same hash, so its index is not unique.
  if (key.unique && !key.hashed) index_definition().unique_parts = key.parts.size();
  return {};
}

std::uint32_t RowMappingBuilder::AddPart(IndexPart part, bool descending) {
  // A sort value cannot be turned back into its value, so the index stores the field beside it.
  // It does so for a prefix of a virtual column too, since the server expects to get that field.
  if (part.codec && (part.codec->covers_field() || spec_.column(part.field).is_virtual)) {
    part.column = ColumnOf(part.field);
  }
  part.own_column = readable_ || !part.codec || !part.codec->is_field_value();
  format::Column sort_value = part.codec ? part.codec->column() : format::Column();
  sort_value.escaped = readable_ && sort_value.kind == format::ColumnKind::kBytes;
  if (part.own_column) part.column = AddColumn(sort_value);
  index_definition().schema.key.push_back({part.column, descending});
  return index().parts.emplace_back(std::move(part)).column;
}

std::uint32_t RowMappingBuilder::ColumnOf(std::uint32_t field) {
  std::uint32_t& column = index().column_of_field[field];
  if (column == kNoColumn) column = AddColumn(ValueColumn(field));
  return column;
}

format::Column RowMappingBuilder::ValueColumn(std::size_t field) const {
  return readable_ ? format::Column{format::ColumnKind::kBytes, true}
                   : mapping_.fields[field].column();
}

std::uint32_t RowMappingBuilder::AddColumn(const format::Column& column) {
  std::vector<format::Column>& columns = index_definition().schema.columns;
  if (mapping_.indexes.size() > 1 || gaps_.empty()) {
    columns.push_back(column);
    return columns.size() - 1;
  }
  const std::uint32_t gap = gaps_.back();
  gaps_.pop_back();
  columns[gap] = column;
  return gap;
}

}  // namespace coldbase::table
