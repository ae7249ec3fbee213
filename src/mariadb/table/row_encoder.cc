#include "mariadb/table/row_encoder.h"

#include <fmt/format.h>

#include "cells/options.h"
#include "cells/row_key.h"
#include "format/key.h"

namespace coldbase::mariadb {

RowEncoder::RowEncoder(const TABLE& table, const TableLayout& layout)
    : table_(table), layout_(layout) {
  if (const cells::Design* design = layout.design()) {
    finisher_.emplace(*design, layout.definition.indexes.front().schema);
    for (std::uint32_t field = 0; field < layout.fields.size(); ++field)
      spellings_.push_back({field});
  }
  values_.reserve(layout.indexes.size());
  for (std::size_t index = 0; index < layout.indexes.size(); ++index) {
    auto& values = values_.emplace_back(layout.definition.indexes[index].schema.columns.size());
    entries_.emplace_back(values);
    const IndexLayout& shape = layout.indexes[index];
    for (std::size_t field = 0; field < layout.fields.size(); ++field) {
      const std::uint32_t column = shape.column_of_field[field];
      if (column == kNoColumn) continue;
      if (finisher_) {
        spellings_[field].targets.push_back(&values[column]);
      } else {
        copies_.push_back({&layout.fields[field], &values[column]});
      }
    }
    for (const PartLayout& part : shape.parts) {
      if (part.own_column) computed_.push_back({&part, &values[part.column]});
    }
  }
  std::erase_if(spellings_, [](const Spelling& spelling) { return spelling.targets.empty(); });
}

Status RowEncoder::Spell(Spelling& spelling, const uchar* record) {
  const std::optional<format::Value> cell =
      layout_.cells[spelling.field].Read(table_, record, spelling.scratch);
  if (!cell) {
    return cells::Invalid(
        fmt::format("the value in column `{}` has no form in HBase: text must be valid, and a "
                    "timestamp from 1970 on",
                    table_.field[spelling.field]->field_name.str));
  }
  for (format::Value* target : spelling.targets) *target = *cell;
  return {};
}

Result<db::IndexEntries> RowEncoder::Encode(const uchar* record, std::uint64_t row_id) {
  for (const Copy& copy : copies_) *copy.target = copy.codec->Read(record);
  for (Computed& item : computed_) {
    const std::optional<KeyPartCodec>& codec = item.part->codec;
    *item.target = codec ? codec->FromRecord(record, item.scratch) : format::Value::Integer(row_id);
  }
  if (!finisher_) return entries_;
  for (Spelling& spelling : spellings_) CB_TRY(Spell(spelling, record));
  CB_TRY(finisher_->Finish(values_.front()));
  for (std::size_t index = 1; index < entries_.size(); ++index) {
    CB_TRY(cells::CheckIndexEntry(layout_.definition.indexes[index].schema, entries_[index]));
  }
  return entries_;
}

Result<std::string> RowEncoder::MappedKeyOf(const uchar* record) {
  values_.front().assign(values_.front().size(), format::Value::Null());
  for (Spelling& spelling : spellings_) {
    if (layout_.IsInMappedKey(spelling.field)) CB_TRY(Spell(spelling, record));
  }
  const Status finished = finisher_->FinishKey(values_.front());
  std::string key;
  if (finished) format::AppendKey(key, layout_.definition.indexes.front().schema, entries_.front());
  values_.front().assign(values_.front().size(), {});
  CB_TRY(finished);
  return key;
}

Status CheckKeyCells(const TableLayout& layout, const uchar* record, std::string_view key) {
  const std::vector<PartLayout>& parts = layout.indexes.front().parts;
  if (!parts.front().codec) return {};
  std::string expected;
  std::string scratch;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    format::AppendKeyPart(expected, layout.definition.indexes.front().schema, i,
                          parts[i].codec->FromRecord(record, scratch));
  }
  if (key == expected) return {};
  return Fail(ErrorCode::kCorrupt, fmt::format("the key cells of row {} are not those of its row "
                                               "key; ALTER TABLE ... FORCE goes by the cells",
                                               cells::Quoted(key)));
}

void EncodeSearchKey(std::string& key, const TABLE& table, const TableLayout& layout,
                     std::uint32_t index, const uchar* image, std::size_t parts) {
  key.clear();
  if (layout.mapped()) {
    // No entry has the empty row key.
    if (parts > 0)
      key = layout.mapped_key->EntryKey(table, layout.definition.indexes.front().schema, image)
                .value_or(std::string(1, '\0'));
    return;
  }
  std::string scratch;
  const std::vector<PartLayout>& shape = layout.indexes[index].parts;
  for (std::size_t i = 0; i < std::min(parts, shape.size()); ++i) {
    const std::optional<KeyPartCodec>& codec = shape[i].codec;
    if (!codec) break;
    format::AppendKeyPart(key, layout.definition.indexes[index].schema, i,
                          codec->FromKey(image, scratch));
    image += shape[i].image_bytes;
  }
}

}  // namespace coldbase::mariadb
