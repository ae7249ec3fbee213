#include "table/layout/row_encoder.h"

#include "format/key.h"

namespace coldbase::table {
namespace {

format::Value SortValueOf(const IndexPart& part, const Byte* record, std::uint64_t row_id,
                          std::string& scratch) {
  return part.codec ? part.codec->FromRecord(record, scratch) : format::Value::Integer(row_id);
}

}  // namespace

RowEncoder::RowEncoder(const RowMapping& mapping) : mapping_(mapping) {
  values_.reserve(mapping.indexes.size());
  for (std::size_t index = 0; index < mapping.indexes.size(); ++index) {
    auto& values = values_.emplace_back(mapping.definition.indexes[index].schema.columns.size());
    entries_.emplace_back(values);
    for (const IndexPart& part : mapping.indexes[index].parts) {
      if (part.own_column) sort_values_.push_back({&part, &values[part.column]});
    }
  }
}

std::vector<format::Value*> RowEncoder::TargetsOf(std::size_t field) {
  std::vector<format::Value*> targets;
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const std::uint32_t column = mapping_.indexes[index].column_of_field[field];
    if (column != kNoColumn) targets.push_back(&values_[index][column]);
  }
  return targets;
}

Result<db::IndexEntries> RowEncoder::Encode(const Byte* record, std::uint64_t row_id) {
  for (SortValue& value : sort_values_) {
    *value.target = SortValueOf(*value.part, record, row_id, value.scratch);
  }
  CB_TRY(EncodeFields(record));
  return entries_;
}

Result<std::string> RowEncoder::EncodePrimaryKey(const Byte* record, std::uint64_t row_id) {
  return ComputePrimaryKey(mapping_, record, row_id);
}

bool ComputeKey(std::string& key, const RowMapping& mapping, std::uint32_t index, std::size_t parts,
                const Byte* record, std::uint64_t row_id) {
  key.clear();
  std::string scratch;
  bool has_null = false;
  for (std::size_t i = 0; i < parts; ++i) {
    const format::Value value =
        SortValueOf(mapping.indexes[index].parts[i], record, row_id, scratch);
    has_null = has_null || value.null;
    format::AppendKeyPart(key, mapping.definition.indexes[index].schema, i, value);
  }
  return !has_null;
}

std::string ComputePrimaryKey(const RowMapping& mapping, const Byte* record, std::uint64_t row_id) {
  std::string key;
  ComputeKey(key, mapping, 0, mapping.indexes.front().parts.size(), record, row_id);
  return key;
}

}  // namespace coldbase::table
