#include "mariadb/table/table_layout.h"

#include <algorithm>
#include <span>

#include "format/record.h"

namespace coldbase::mariadb {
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
  Builder(const TABLE& table, std::vector<std::uint32_t> places, std::optional<CellPlan> plan)
      : table_(table),
        fields_(table.field, table.s->fields),
        plan_(std::move(plan)),
        data_{std::move(places)} {}

  Result<TableLayout> Build() {
    for (const Field* field : fields_) {
      CB_ASSIGN(FieldCodec codec, FieldCodec::For(*field));
      data_.fingerprints.push_back(codec.fingerprint());
      layout_.fields.push_back(std::move(codec));
      if (!plan_) continue;
      CB_ASSIGN(CellCodec cell,
                CellCodec::For(*field, plan_->slots[field->field_index], plan_->design.mapped()));
      layout_.cells.push_back(std::move(cell));
    }
    layout_.index_of_key.resize(table_.s->keys);
    CB_TRY(AddPrimary());
    if (plan_) AddCellSlots();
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
      columns[place] = ValueColumn(field);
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
    if (plan_ && plan_->design.mapped()) {
      CB_TRY(AddMappedKey());
    } else if (key == MAX_KEY) {
      AddPart({}, false);
    } else {
      CB_TRY(AddDeclaredParts(table_.key_info[key]));
    }
    for (const PartLayout& part : Index().parts)
      Definition().primary_columns.push_back(part.column);
    return {};
  }

  // A cell's value is bytes, whatever the type, and others may leave any cell out.
  format::Column ValueColumn(std::uint32_t field) const {
    return plan_ ? format::Column{format::ColumnKind::kBytes, true}
                 : layout_.fields[field].column();
  }

  std::uint32_t AddSlot(const format::Column& column, cells::Slot slot) {
    const std::uint32_t place = AddColumn(column);
    std::vector<cells::Slot>& slots = plan_->design.slots;
    slots.resize(std::max<std::size_t>(slots.size(), place + 1));
    slots[place] = std::move(slot);
    return place;
  }

  Status AddMappedKey() {
    const cells::Design& design = plan_->design;
    if (table_.versioned())
      return Fail(ErrorCode::kUnsupported,
                  "SYSTEM VERSIONING is not supported with MAPPING; map :timestamp");
    if (table_.s->keys > 0) {
      CB_ASSIGN(layout_.mapped_key, MappedKey::For(table_, design, plan_->slots, layout_.cells));
    }
    const auto add_part = [this](std::uint32_t column, bool descending) {
      Definition().schema.key.push_back({column, descending});
      Index().parts.push_back({.column = column});
      ++Definition().unique_parts;
    };
    const format::Column name{.kind = format::ColumnKind::kBytes, .escaped = true};
    add_part(AddSlot(name, {cells::Role::kRowKey}), false);
    if (design.row_per_cell()) {
      const auto slot =
          std::ranges::find(plan_->slots, cells::Role::kQualifier, &cells::Slot::role);
      const std::uint32_t column = data_.places[slot - plan_->slots.begin()];
      Definition().schema.columns[column] = name;
      add_part(column, false);
    }
    if (design.shape == cells::Shape::kVersions)
      add_part(AddSlot({}, {cells::Role::kVersion}), true);
    return {};
  }

  void AddCellSlots() {
    cells::Design& design = plan_->design;
    const std::uint32_t key_field = Index().parts.front().field;
    if (key_field != kNoColumn) {
      design.anchor = data_.places[key_field];
    } else if (!design.row_per_cell()) {
      // Beside the first column's cell, which stays the first when columns are added.
      std::pair<std::uint32_t, std::string> first(kNoColumn, "");
      for (std::size_t field = 0; field < fields_.size(); ++field) {
        const std::string& family = plan_->slots[field].family;
        if (!family.empty()) first = std::min(first, {data_.places[field], family});
      }
      design.anchor = AddSlot({format::ColumnKind::kBytes, true},
                              {.role = cells::Role::kMarker,
                               .family = first.second,
                               .qualifier = std::string(cells::kMarkerQualifier)});
    }
    AddSlot({format::ColumnKind::kBytes}, {cells::Role::kChanges});
    design.slots.resize(Definition().schema.columns.size());
    for (std::size_t field = 0; field < fields_.size(); ++field) {
      if (data_.places[field] != kNoColumn) design.slots[data_.places[field]] = plan_->slots[field];
    }
    layout_.definition.cells = design;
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
      CB_ASSIGN(KeyPartCodec codec, KeyPartCodec::For(info, plan_.has_value()));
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
    part.own_column = plan_ || !part.codec || !part.codec->is_field_value();
    format::Column sort_value = part.codec ? part.codec->column() : format::Column();
    sort_value.escaped = plan_ && sort_value.kind == format::ColumnKind::kBytes;
    if (part.own_column) part.column = AddColumn(sort_value);
    Definition().schema.key.push_back({part.column, descending});
    return Index().parts.emplace_back(std::move(part)).column;
  }

  std::uint32_t ColumnOf(std::uint32_t field) {
    std::uint32_t& column = Index().column_of_field[field];
    if (column == kNoColumn) column = AddColumn(ValueColumn(field));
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
  std::optional<CellPlan> plan_;
  TableLayout layout_;
  EngineData data_;
  // Where the primary key's sort values are, if columns were added behind them. The last first.
  std::vector<std::uint32_t> gaps_;
};

}  // namespace

Result<TableLayout> TableLayout::For(const TABLE& table) {
  CB_ASSIGN(std::optional<CellPlan> plan, CellPlan::Of(table));
  return Placed(table, {}, std::move(plan));
}

Result<TableLayout> TableLayout::Placed(const TABLE& table, std::vector<std::uint32_t> places,
                                        std::optional<CellPlan> plan) {
  return Builder(table, std::move(places), std::move(plan)).Build();
}

bool TableLayout::Fits(const TABLE& table, const db::TableDefinition& stored) {
  const Result<TableLayout> layout = Stored(table, stored);
  if (!layout || !stored.cells) return layout.has_value();
  Result<std::optional<CellPlan>> plan = CellPlan::Of(table);
  if (!plan || !*plan) return false;
  (*plan)->Inherit(*stored.cells);
  const Result<TableLayout> asked =
      Placed(table, layout->indexes.front().column_of_field, std::move(*plan));
  return asked && asked->definition.cells == stored.cells;
}

Result<TableLayout> TableLayout::Stored(const TABLE& table, const db::TableDefinition& stored) {
  EngineData data;
  format::RecordReader reader(stored.engine_data);
  reader.Get(data);
  if (!reader.Finished() || data.places.size() != table.s->fields) return Mismatch();
  // Not from the options: a partition's own are not known when it is opened.
  std::optional<CellPlan> plan;
  if (stored.cells) {
    plan = {*stored.cells};
    plan->design.slots.clear();
    for (const std::uint32_t place : data.places)
      plan->slots.push_back(place == kNoColumn ? cells::Slot() : stored.cells->slots.at(place));
  }
  CB_ASSIGN(TableLayout layout, Placed(table, std::move(data.places), std::move(plan)));
  if (Shape(layout.definition) != Shape(stored)) return Mismatch();
  layout.definition = stored;
  return layout;
}

}  // namespace coldbase::mariadb
