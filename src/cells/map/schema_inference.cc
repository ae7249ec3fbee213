#include "cells/map/schema_inference.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.h"
#include "cells/design.h"

namespace coldbase::cells {
namespace {

constexpr std::string_view kKeyName = "row_key";
// Qualifiers that are more numerous or longer than this are more likely data than column names.
constexpr std::size_t kMaxFamilyColumns = 200;
constexpr std::size_t kMaxQualifierBytes = 255;
// These are well within MariaDB's limits on the columns of a table and the size of a table option.
constexpr std::size_t kMaxColumns = 1000;
constexpr std::size_t kMaxMappingBytes = 16384;

constexpr std::size_t kMinKeyWidth = 255;
constexpr std::size_t kMaxIndexedBytes = 3072;
constexpr std::size_t kMaxIndexedCharacters = kMaxIndexedBytes / 4;
constexpr std::size_t kMaxRowKeyBytes = 32767;

template <typename Columns>
bool FitsTableLimits(const MappedTable& table, std::string_view family, const Columns& added) {
  std::size_t bytes = 0;
  for (const MappedColumn& column : table.columns) bytes += column.entry.size() + 1;
  for (const auto& [qualifier, types] : added)
    bytes += family.size() + qualifier.size() + sizeof(":#b");
  return bytes <= kMaxMappingBytes && table.columns.size() + added.size() <= kMaxColumns;
}

}  // namespace

SchemaInference::SchemaInference(const std::vector<std::string>& families) {
  for (const std::string& family : families) families_[family] = {};
}

void SchemaInference::Observe(const hbase::Row& row) {
  keys_are_text_ = keys_are_text_ && IsText(row.key);
  longest_key_bytes_ = std::max(longest_key_bytes_, row.key.size());
  for (const hbase::Cell& cell : row.cells) {
    if (cell.qualifier != kMarkerQualifier)
      families_[std::string(cell.family)].Observe(cell.qualifier, cell.value);
  }
}

void SchemaInference::Family::Observe(std::string_view qualifier, std::string_view value) {
  auto column = columns.find(qualifier);
  if (column == columns.end() && qualifier.size() <= kMaxQualifierBytes &&
      IsMappableName(qualifier)) {
    too_many_columns = columns.size() == kMaxFamilyColumns;
    if (!too_many_columns) column = columns.emplace(qualifier, TypeInference()).first;
  }
  if (column != columns.end()) {
    column->second.Observe(value);
    return;
  }
  has_others = true;
  other_names_are_text = other_names_are_text && IsText(qualifier);
  other_values_are_text = other_values_are_text && IsText(value);
}

MappedTable SchemaInference::InferTable() const {
  MappedTable table;
  ColumnNames names;
  AddKey(names, table);
  for (const auto& [name, family] : families_) {
    if (IsMappableName(name)) {
      AddFamily(name, family, names, table);
    } else {
      table.comments.push_back(
          fmt::format("The family '{}' is left out: a mapping cannot spell its name.", name));
    }
  }
  return table;
}

void SchemaInference::AddKey(ColumnNames& names, MappedTable& table) const {
  const std::string name = names.Allocate(kKeyName, kKeyName);
  const std::size_t width = std::max(kMinKeyWidth, 2 * longest_key_bytes_);
  std::string type;
  if (longest_key_bytes_ > kMaxIndexedBytes) {
    type = fmt::format("VARBINARY({}) NOT NULL", kMaxRowKeyBytes);
    table.comments.push_back(fmt::format(
        "There is no PRIMARY KEY, as row keys are over {} bytes long: every query scans the table.",
        kMaxIndexedBytes));
  } else {
    type = keys_are_text_ && longest_key_bytes_ <= kMaxIndexedCharacters
               ? fmt::format("VARCHAR({}) COLLATE utf8mb4_nopad_bin",
                             std::min(width, kMaxIndexedCharacters))
               : fmt::format("VARBINARY({})", std::min(width, kMaxIndexedBytes));
    table.primary_key = {name};
  }
  table.columns.push_back({name, type, ":key"});
}

void SchemaInference::AddFamily(const std::string& name, const Family& family, ColumnNames& names,
                                MappedTable& table) {
  const bool separate_columns =
      !family.too_many_columns && FitsTableLimits(table, name, family.columns);
  bool values_are_text = family.other_values_are_text;
  for (const auto& [qualifier, types] : family.columns) {
    if (separate_columns) {
      const TypeInference::Type type = types.InferType();
      table.columns.push_back({names.Allocate(qualifier, fmt::format("{}_{}", name, qualifier)),
                               type.sql,
                               fmt::format("{}:{}{}", name, qualifier, type.binary ? "#b" : "")});
    } else {
      values_are_text = values_are_text && types.all_text();
    }
  }
  // A JSON column takes the family's cells that have no column of their own. A family in which no
  // cell was sampled gets a JSON column too.
  if (separate_columns && !family.has_others && !family.columns.empty()) return;

  std::string entry = name + ':';
  if (!family.other_names_are_text || !values_are_text) {
    entry +=
        fmt::format("#{}:{}", family.other_names_are_text ? 's' : 'b', values_are_text ? 's' : 'b');
  }
  table.columns.push_back({names.Allocate(name, name + "_cells"), "JSON", entry});
}

}  // namespace coldbase::cells
