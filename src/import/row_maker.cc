#include "import/row_maker.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cells/row_key.h"
#include "hbase/cell_block.h"
#include "import/cell_text.h"
#include "import/hbase_site.h"

namespace coldbase::imports {
namespace {

constexpr std::size_t kCellOverhead = 24;
constexpr std::size_t kMaxShownColumns = 12;

}  // namespace

Result<RowPlan> RowPlan::For(const Job& job, const Source& source) {
  std::vector<std::string> names = job.row_key;
  if (names.empty() && !job.split_by.empty()) names = {job.split_by};
  if (names.empty() && !source.primary_key().empty()) names = {source.primary_key().front()};
  if (names.empty())
    return cells::Invalid("there is no primary key to take the row key from; give --hbase-row-key");
  RowPlan plan;
  for (const std::string& name : names) {
    CB_ASSIGN(plan.key.emplace_back(),
              source.IndexOf(name, job.row_key.empty() ? "the row key" : "--hbase-row-key"));
  }
  for (std::size_t index = 0; index < source.columns().size(); ++index) {
    if (job.add_row_key || std::ranges::count(plan.key, index) == 0) plan.cells.push_back(index);
  }
  // Row keys are certain to be unique if they consist of integers and cover the primary key,
  // because distinct integers have distinct text that never contains the separator.
  const auto in_row_key = [&](const std::string& part) {
    return std::ranges::any_of(plan.key, [&](std::size_t index) {
      return SameIgnoringCase(source.columns()[index].label, part);
    });
  };
  const auto is_integer = [&](std::size_t index) {
    return source.columns()[index].type == sql::ResultColumn::Type::kInteger;
  };
  plan.covers_primary_key = std::ranges::all_of(source.primary_key(), in_row_key);
  plan.keys_unique = source.enforces_keys() && !source.primary_key().empty() &&
                     plan.covers_primary_key && std::ranges::all_of(plan.key, is_integer);
  return plan;
}

std::string RowMaker::Describe(sql::Row row) const {
  const std::size_t selected = source_.columns().size();
  const std::size_t key_start = selected + (source_.checks_text() ? 1 : 0);
  std::vector<std::string> pairs;
  const auto add = [&](const std::string& name, sql::Value value) {
    pairs.push_back(name + "=" + (value ? cells::Quoted(*value) : "NULL"));
  };
  for (std::size_t i = key_start; i < row.size(); ++i)
    add(source_.primary_key()[i - key_start], row[i]);
  for (std::size_t i = 0; row.size() == key_start && i < std::min(selected, kMaxShownColumns); ++i)
    add(source_.columns()[i].label, row[i]);
  return fmt::format("({})", Join(pairs, ", "));
}

Result<std::string_view> RowMaker::KeyOf(sql::Row row) {
  key_.clear();
  std::string_view gap;
  for (const std::size_t index : plan_.key) {
    const sql::ResultColumn& column = source_.columns()[index];
    CB_ASSIGN(const sql::Value text, CellText(column, job_.style, row[index], texts_[index]));
    if (!text) {
      return cells::Invalid(fmt::format(
          "the row {} has no `{}` for its row key; choose another key, or leave the row out",
          Describe(row), column.label));
    }
    key_.append(std::exchange(gap, "_")).append(*text);
  }
  if (!key_.empty() && key_.size() <= hbase::kMaxRowKeyBytes) return key_;
  return cells::Invalid(fmt::format(
      "the row {} has a row key of {} bytes, where HBase takes 1 to {}; choose another key",
      Describe(row), key_.size(), hbase::kMaxRowKeyBytes));
}

Result<hbase::Mutation> RowMaker::Put(sql::Row row, cells::Sender& sender) {
  if (source_.checks_text() && row[source_.columns().size()] == "1") {
    return cells::Invalid(fmt::format(
        "the row {} has a character that Unicode lacks; select that column as HEX() in --query",
        Describe(row)));
  }
  hbase::Mutation put{.row = sender.CopyToBatch(key_)};
  put.cells.reserve(plan_.cells.size() + 1);
  bool has_value = false;
  for (const std::size_t index : plan_.cells) {
    const sql::ResultColumn& column = source_.columns()[index];
    CB_ASSIGN(const sql::Value text, CellText(column, job_.style, row[index], texts_[index]));
    if (!text) {
      if (job_.delete_nulls)
        put.cells.push_back({.family = job_.family,
                             .qualifier = column.label,
                             .kind = hbase::Cell::Kind::kDeleteColumn});
      continue;
    }
    const std::size_t bytes =
        kCellOverhead + key_.size() + job_.family.size() + column.label.size() + text->size();
    if (bytes > job_.largest_cell) {
      return cells::Invalid(fmt::format(
          "column `{}` of row {} makes a cell of {} bytes, and the limit is {}; if the cluster "
          "takes more, say so with -D {}",
          column.label, cells::Quoted(key_), bytes, job_.largest_cell, kMaxCellProperty));
    }
    put.cells.push_back({job_.family, column.label, sender.CopyToBatch(*text)});
    has_value = true;
  }
  if (!has_value) put.cells.push_back({job_.family, cells::kMarkerQualifier});
  return put;
}

}  // namespace coldbase::imports
