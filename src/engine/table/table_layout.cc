#include "engine/table/table_layout.h"

#include <algorithm>
#include <span>

#include "format/record.h"

namespace coldbase::engine {
namespace {

// TableDefinition::engine_data.
struct EngineData {
  std::vector<std::uint32_t> places;  // IndexLayout::column_of_field of the primary index.
  // Of each field's codec. Then, for each declared key part, of its codec and which field it is.
  std::vector<std::uint64_t> fingerprints;

  static auto Fields(auto& self) { return std::tie(self.places, self.fingerprints); }
};

Failure Mismatch() {
  return Fail(ErrorCode::kCorrupt,
              "its columns, keys or collations are not those that its rows were stored with; "
              "restore its .frm file, or the server version that stored it");
}

// The definition without what only its history explains.
db::TableDefinition Shape(db::TableDefinition definition) {
  for (db::IndexDefinition& index : definition.indexes) {
    index.id = 0;
    for (format::Column& column : index.schema.columns)
      column = {column.kind, column.nullable, column.width};
  }
  return definition;
}

class Builder {
 public:
  Builder(const TABLE& table, std::vector<std::uint32_t> places)
      : table_(table), fields_(table.field, table.s->fields), data_{std::move(places)} {}

  Result<TableLayout> Build() {
    for (const Field* field : fields_) {
      CB_ASSIGN(FieldCodec codec, FieldCodec::For(*field));
      data_.fingerprints.push_back(codec.fingerprint());
      layout_.fields.push_back(std::move(codec));
    }
    layout_.index_of_key.resize(table_.s->keys);
    CB_TRY(AddPrimary());
    for (std::uint32_t key = 0; key < table_.s->keys; ++key) {
      if (key != table_.s->primary_key) CB_TRY(AddSecondary(key));
    }
    format::RecordWriter writer;
    writer.Put(data_);
    layout_.definition.engine_data = std::move(writer.bytes());
    return std::move(layout_);
  }

 private:
  IndexLayout& Index() { return layout_.indexes.back(); }
  db::IndexDefinition& Definition() { return layout_.definition.indexes.back(); }

  void StartIndex(std::uint32_t key) {
    if (key != MAX_KEY) layout_.index_of_key[key] = layout_.indexes.size();
    layout_.indexes.push_back(
        {.key_number = key, .column_of_field = std::vector(fields_.size(), kNoColumn)});
    layout_.definition.indexes.push_back(
        {.id = static_cast<std::uint32_t>(layout_.indexes.size() - 1)});
  }

  Status PlaceFields() {
    std::vector<std::uint32_t>& places = data_.places;
    for (std::uint32_t next = 0; places.size() < fields_.size();) {
      places.push_back(fields_[places.size()]->stored_in_db() ? next++ : kNoColumn);
    }
    std::vector<format::Column>& columns = Definition().schema.columns;
    std::vector<bool> used;
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      const std::uint32_t place = places[field];
      if (fields_[field]->stored_in_db() == (place == kNoColumn)) return Mismatch();
      if (place == kNoColumn) continue;
      columns.resize(std::max<std::size_t>(columns.size(), place + 1));
      used.resize(columns.size());
      columns[place] = layout_.fields[field].column();
      used[place] = true;
    }
    for (std::size_t column = used.size(); column > 0; --column) {
      if (!used[column - 1]) gaps_.push_back(column - 1);
    }
    Index().column_of_field = places;
    return {};
  }

  Status AddPrimary() {
    const std::uint32_t key = table_.s->primary_key;
    StartIndex(key);
    CB_TRY(PlaceFields());
    if (key == MAX_KEY) {
      AddPart({}, false);
    } else {
      CB_TRY(AddDeclaredParts(table_.key_info[key]));
    }
    for (const PartLayout& part : Index().parts)
      Definition().primary_columns.push_back(part.column);
    return {};
  }

  Status AddSecondary(std::uint32_t key) {
    StartIndex(key);
    CB_TRY(AddDeclaredParts(table_.key_info[key]));
    const std::vector<PartLayout>& primary_parts = layout_.indexes.front().parts;
    for (std::size_t i = 0; i < primary_parts.size(); ++i) {
      const PartLayout& wanted = primary_parts[i];
      const auto same = std::ranges::find_if(Index().parts, [&](const PartLayout& part) {
        return part.field == wanted.field && part.prefix_bytes == wanted.prefix_bytes;
      });
      const bool descending = layout_.definition.indexes.front().schema.key[i].descending;
      const std::uint32_t column =
          same != Index().parts.end() ? same->column : AddPart(wanted, descending);
      Definition().primary_columns.push_back(column);
    }
    return {};
  }

  Status AddDeclaredParts(const KEY& key) {
    for (const KEY_PART_INFO& info : std::span(key.key_part, key.user_defined_key_parts)) {
      CB_ASSIGN(KeyPartCodec codec, KeyPartCodec::For(info));
      data_.fingerprints.push_back(codec.fingerprint());
      PartLayout part{.field = info.fieldnr - 1U, .image_bytes = info.store_length};
      const std::uint32_t place = data_.places[part.field];
      data_.fingerprints.push_back(place != kNoColumn ? place
                                                      : std::uint64_t{kNoColumn} + part.field);
      if (!codec.covers_field()) part.prefix_bytes = info.length;
      part.codec = std::move(codec);
      AddPart(std::move(part), (info.key_part_flag & HA_REVERSE_SORT) != 0);
    }
    // The server itself keeps a hashed key unique: the index has only the hashes.
    if ((key.flags & HA_NOSAME) != 0 && key.algorithm != HA_KEY_ALG_LONG_HASH) {
      Definition().unique_parts = key.user_defined_key_parts;
    }
    return {};
  }

  // A sort value cannot be turned back, so a whole field is stored beside it.
  std::uint32_t AddPart(PartLayout part, bool descending) {
    // So is a virtual one with only a prefix in the key: the server expects the index to give it.
    if (part.codec && (part.codec->covers_field() || !fields_[part.field]->stored_in_db())) {
      part.column = ColumnOf(part.field);
    }
    part.own_column = !part.codec || !part.codec->is_field_value();
    if (part.own_column)
      part.column = AddColumn(part.codec ? part.codec->column() : format::Column());
    Definition().schema.key.push_back({part.column, descending});
    return Index().parts.emplace_back(std::move(part)).column;
  }

  std::uint32_t ColumnOf(std::uint32_t field) {
    std::uint32_t& column = Index().column_of_field[field];
    if (column == kNoColumn) column = AddColumn(layout_.fields[field].column());
    return column;
  }

  std::uint32_t AddColumn(const format::Column& column) {
    std::vector<format::Column>& columns = Definition().schema.columns;
    if (layout_.indexes.size() > 1 || gaps_.empty()) {
      columns.push_back(column);
      return columns.size() - 1;
    }
    const std::uint32_t gap = gaps_.back();
    gaps_.pop_back();
    columns[gap] = column;
    return gap;
  }

  const TABLE& table_;
  const std::span<Field* const> fields_;
  TableLayout layout_;
  EngineData data_;
  // Where the primary key's sort values are, if columns were added behind them. The last first.
  std::vector<std::uint32_t> gaps_;
};

}  // namespace

Result<TableLayout> TableLayout::Placed(const TABLE& table, std::vector<std::uint32_t> places) {
  return Builder(table, std::move(places)).Build();
}

Result<TableLayout> TableLayout::Stored(const TABLE& table, const db::TableDefinition& stored) {
  EngineData data;
  format::RecordReader reader(stored.engine_data);
  reader.Get(data);
  if (!reader.Finished() || data.places.size() != table.s->fields) return Mismatch();
  CB_ASSIGN(TableLayout layout, Placed(table, std::move(data.places)));
  if (Shape(layout.definition) != Shape(stored)) return Mismatch();
  layout.definition = stored;
  return layout;
}

}  // namespace coldbase::engine
