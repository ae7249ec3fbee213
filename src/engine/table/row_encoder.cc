#include "engine/table/row_encoder.h"

#include "format/key.h"

namespace coldbase::engine {

RowEncoder::RowEncoder(const TableLayout& layout) {
  values_.reserve(layout.indexes.size());
  for (std::size_t index = 0; index < layout.indexes.size(); ++index) {
    auto& values = values_.emplace_back(layout.definition.indexes[index].schema.columns.size());
    entries_.emplace_back(values);
    const IndexLayout& shape = layout.indexes[index];
    for (std::size_t field = 0; field < layout.fields.size(); ++field) {
      const std::uint32_t column = shape.column_of_field[field];
      if (column != kNoColumn) copies_.push_back({&layout.fields[field], &values[column]});
    }
    for (const PartLayout& part : shape.parts) {
      if (part.own_column) computed_.push_back({&part, &values[part.column]});
    }
  }
}

db::IndexEntries RowEncoder::Encode(const uchar* record, std::uint64_t row_id) {
  for (const Copy& copy : copies_) *copy.target = copy.codec->Read(record);
  for (Computed& item : computed_) {
    const std::optional<KeyPartCodec>& codec = item.part->codec;
    *item.target = codec ? codec->FromRecord(record, item.scratch) : format::Value::Integer(row_id);
  }
  return entries_;
}

void EncodeSearchKey(std::string& key, const TableLayout& layout, std::uint32_t index,
                     const uchar* image, std::size_t parts) {
  key.clear();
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

}  // namespace coldbase::engine
