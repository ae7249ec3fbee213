#include "import/mapping.h"

#include <fmt/format.h>

#include <algorithm>

#include "cells/map/sql_names.h"
#include "cells/map/statement.h"
#include "import/cell_text.h"

namespace coldbase::imports {
namespace {

// The most four-byte characters that fit in an index key.
constexpr std::uint64_t kKeyCharacters = 768;
// Within both of these limits, the VARCHAR columns fit in MariaDB's maximum row size.
constexpr std::uint64_t kShortText = 255;
constexpr std::size_t kFewColumns = 48;

std::string TextType(std::uint64_t characters, bool few_columns) {
  if (characters <= kShortText && few_columns)
    return fmt::format("VARCHAR({})", std::max<std::uint64_t>(characters, 1));
  return characters <= UINT16_MAX / 4 ? "TEXT" : "LONGTEXT";
}

std::string CellType(const sql::ResultColumn& column, const TextStyle& style, bool few_columns) {
  using enum sql::ResultColumn::Type;
  const char* const sign = column.is_unsigned ? " UNSIGNED" : "";
  const unsigned digits = std::min(column.decimals, 6U);
  const std::string fraction = digits == 0 ? "" : fmt::format("({})", digits);
  switch (column.type) {
    case kTiny:
      return fmt::format("{}{}", IsBoolean(column, style) ? "TINYINT(1)" : "BIGINT", sign);
    case kInteger:
      return fmt::format("BIGINT{}", sign);
    case kDecimal:
      return fmt::format("DECIMAL({},{})",
                         std::clamp<std::uint64_t>(column.length, column.decimals + 1, 65),
                         column.decimals);
    case kFloat:
      return "FLOAT";
    case kDouble:
      return "DOUBLE";
    case kBit:
      return fmt::format("BIT({})", std::clamp<std::uint64_t>(column.length, 1, 64));
    case kDate:
      return "DATE";
    case kDateTime:
      return "DATETIME" + fraction;
    case kTime:
      return "TIME" + fraction;
    default:
      return TextType(column.type == kBytes ? 3 * column.length : column.length, few_columns);
  }
}

// Whether the column is a number or a time. Such text never contains the key separator, an
// underscore.
bool IsNumberOrTime(const sql::ResultColumn& column) {
  return column.type < sql::ResultColumn::Type::kChoice;
}

// A key part keeps its SQL type only if SQL formats that type exactly as Sqoop does.
std::string KeyType(const sql::ResultColumn& column, const TextStyle& style, std::size_t parts) {
  using enum sql::ResultColumn::Type;
  if (column.type == kInteger || column.type == kTiny || column.type == kDate)
    return CellType(column, style, true);
  const std::uint64_t characters =
      IsNumberOrTime(column)
          ? 70
          : std::max<std::uint64_t>(column.type == kBytes ? 3 * column.length : column.length, 1);
  return fmt::format("VARCHAR({}) COLLATE utf8mb4_nopad_bin",
                     std::min(characters, kKeyCharacters / parts));
}

std::vector<cells::MappedColumn> CellColumns(const Job& job,
                                             const std::vector<sql::ResultColumn>& columns,
                                             const RowPlan& plan, cells::ColumnNames& names,
                                             std::vector<std::string>& comments) {
  std::vector<cells::MappedColumn> cells;
  for (const std::size_t index : plan.cells) {
    const sql::ResultColumn& column = columns[index];
    if (!cells::IsMappableName(column.label)) {
      comments.push_back(fmt::format(
          "MAPPING cannot spell the cell {}; give it a plain name with AS.", column.label));
      continue;
    }
    if (column.type == sql::ResultColumn::Type::kBytes) {
      comments.push_back(fmt::format(
          "{} is in hexadecimal: UNHEX(REPLACE(value, ' ', '')) gives its bytes.", column.label));
    }
    cells.push_back({names.Allocate(column.label, "cell"),
                     CellType(column, job.style, columns.size() <= kFewColumns),
                     job.family + ":" + column.label});
  }
  if (cells.empty()) cells.push_back({names.Allocate("cells", "cells"), "JSON", job.family + ":"});
  return cells;
}

// The table must have no columns yet.
void AddKeyColumns(const Job& job, const std::vector<sql::ResultColumn>& columns,
                   const RowPlan& plan, cells::ColumnNames& names, cells::MappedTable& table) {
  const auto plain = [&](std::size_t index) { return IsNumberOrTime(columns[index]); };
  constexpr std::size_t kMaxParts = 10;
  if (!job.add_row_key && plan.key.size() <= kMaxParts &&
      std::all_of(plan.key.begin(), plan.key.end() - 1, plain)) {
    for (const std::size_t index : plan.key) {
      table.columns.push_back({names.Allocate(columns[index].label, "row_key"),
                               KeyType(columns[index], job.style, plan.key.size()), ":key"});
    }
    if (plan.key.size() > 1) table.key_separator = "_";
  } else {
    table.columns.push_back({names.Allocate("row_key", "row_key"),
                             KeyType({.length = kKeyCharacters}, job.style, 1), ":key"});
  }
  const auto may_be_longer = [&](std::size_t index) {
    return columns[index].length > kKeyCharacters / plan.key.size();
  };
  if (std::ranges::any_of(plan.key, may_be_longer))
    table.comments.emplace_back("For longer keys than this takes, use TEXT and no PRIMARY KEY.");
  for (const cells::MappedColumn& part : table.columns) table.primary_key.push_back(part.name);
}

}  // namespace

std::string MappingStatement(const Job& job, const Source& source, const RowPlan& plan) {
  if (!cells::IsMappableName(job.family))
    return "-- MAPPING cannot spell this family, so SQL cannot read it.\n";
  cells::MappedTable table{
      .name = {"",
               cells::TruncateName(job.hbase_table.name, cells::kMaxNameCharacters - 6) + "_hbase"},
      .source = job.hbase_table};
  cells::ColumnNames names;
  const std::vector<cells::MappedColumn> cells =
      CellColumns(job, source.columns(), plan, names, table.comments);
  AddKeyColumns(job, source.columns(), plan, names, table);
  table.columns.insert(table.columns.end(), cells.begin(), cells.end());
  return cells::CreateStatement(table);
}

}  // namespace coldbase::imports
