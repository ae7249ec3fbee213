#include "engine/table/table_layout.h"

#include <algorithm>
#include <span>

#include "format/record.h"

namespace coldbase::engine {
namespace {

// TableDefinition::engine_data.
struct EngineData {
  // Of each field's codec, and then of each index's key parts.
  std::vector<std::uint64_t> fingerprints;

  static auto Fields(auto& self) { return std::tie(self.fingerprints); }
};

class Builder {
 public:
  explicit Builder(const TABLE& table) : table_(table), fields_(table.field, table.s->fields) {}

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
    layout_.definition.indexes.emplace_back();
  }

  Status AddPrimary() {
    const std::uint32_t key = table_.s->primary_key;
    StartIndex(key);
    for (const Field* field : fields_) {
      if (field->stored_in_db()) ColumnOf(field->field_index);
    }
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
    if (part.codec && part.codec->covers_field()) part.column = ColumnOf(part.field);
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
    Definition().schema.columns.push_back(column);
    return Definition().schema.columns.size() - 1;
  }

  const TABLE& table_;
  const std::span<Field* const> fields_;
  TableLayout layout_;
  EngineData data_;
};

}  // namespace

Result<TableLayout> TableLayout::For(const TABLE& table) { return Builder(table).Build(); }

Status TableLayout::CheckAgainst(const db::TableDefinition& stored) const {
  if (stored.indexes == definition.indexes && stored.engine_data == definition.engine_data) {
    return {};
  }
  return Fail(ErrorCode::kCorrupt,
              "its columns, keys or collations are not those that its rows were stored with; "
              "restore its .frm file, or the server version that stored it");
}

}  // namespace coldbase::engine
