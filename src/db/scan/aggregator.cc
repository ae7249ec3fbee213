#include "db/scan/aggregator.h"

#include <algorithm>
#include <bit>

#include "format/words.h"

namespace coldbase::db {

Status Aggregator::AggregateRows(RunCursor& run, std::span<const std::uint32_t> rows) {
  partials_.clear();
  if (rows.empty()) return {};
  group_of_.assign(rows.size(), 0);
  groups_.assign(1, {});
  for (const std::uint32_t index : aggregate_spec_.group_by) {
    CB_ASSIGN(const format::DecodedColumn* column, run.Column(index, rows));
    SplitGroups(*column, rows);
  }

  const std::size_t totals = aggregate_spec_.totals.size();
  for (std::size_t i = 0, next = 0; i < rows.size(); i = next) {
    const std::uint32_t group = group_of_[i];
    while (next < rows.size() && group_of_[next] == group) ++next;
    if (group == partials_.size())
      partials_.push_back(
          {.row = rows[i], .first_total = static_cast<std::uint32_t>(group * totals)});
    partials_[group].rows += next - i;
  }
  // One extra set of totals stays zero. It is for the rows that only show a minimum or maximum.
  column_totals_.assign((partials_.size() + 1) * totals, {});
  for (std::size_t total = 0; total < totals; ++total) {
    CB_ASSIGN(const format::DecodedColumn* column,
              run.Column(aggregate_spec_.totals[total].column, rows));
    SumColumn(*column, rows, total);
  }
  return aggregate_spec_.extremes.empty() ? Status() : AddExtremes(run, rows);
}

// Splits every group by the values of one more column. The new groups are numbered in the order of
// their first rows.
void Aggregator::SplitGroups(const format::DecodedColumn& column,
                             std::span<const std::uint32_t> rows) {
  slots_.assign(std::bit_ceil(2 * rows.size()), 0);
  const int shift = 64 - std::countr_zero(slots_.size());
  groups_.clear();
  Group previous{.origin = UINT32_MAX};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool null = column.null(rows[i]);
    const Group group{null ? 0 : column.number(rows[i]), 2 * group_of_[i] + (null ? 1 : 0)};
    if (group == previous) {
      group_of_[i] = group_of_[i - 1];
      continue;
    }
    previous = group;
    std::size_t slot = format::MixBits(format::MixBits(group.number) + group.origin) >> shift;
    while (slots_[slot] != 0 && groups_[slots_[slot] - 1] != group) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    if (slots_[slot] == 0) {
      groups_.push_back(group);
      slots_[slot] = groups_.size();
    }
    group_of_[i] = slots_[slot] - 1;
  }
}

void Aggregator::SumColumn(const format::DecodedColumn& column, std::span<const std::uint32_t> rows,
                           std::size_t total) {
  const auto& addend = aggregate_spec_.totals[total].addend;
  const std::size_t totals = aggregate_spec_.totals.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (column.null(rows[i])) continue;
    ColumnTotal& column_total = column_totals_[group_of_[i] * totals + total];
    ++column_total.values;
    if (addend) column_total.sum += addend(column.number(rows[i]));
  }
}

Status Aggregator::AddExtremes(RunCursor& run, std::span<const std::uint32_t> rows) {
  // For each group and column, the rows of the least and of the greatest value.
  const std::size_t stride = 2 * aggregate_spec_.extremes.size();
  std::vector<std::uint32_t> extreme_rows;
  for (const PartialAggregate& partial : partials_)
    extreme_rows.insert(extreme_rows.end(), stride, partial.row);
  for (std::size_t offset = 0; offset < stride; offset += 2) {
    CB_ASSIGN(const format::DecodedColumn* column,
              run.Column(aggregate_spec_.extremes[offset / 2], rows));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (column->null(rows[i])) continue;
      std::uint32_t& least = extreme_rows[group_of_[i] * stride + offset];
      std::uint32_t& greatest = extreme_rows[group_of_[i] * stride + offset + 1];
      const std::uint64_t value = column->number(rows[i]);
      if (column->null(least) || value < column->number(least)) least = rows[i];
      if (column->null(greatest) || value > column->number(greatest)) greatest = rows[i];
    }
  }
  const auto no_total =
      static_cast<std::uint32_t>(column_totals_.size() - aggregate_spec_.totals.size());
  std::vector<PartialAggregate> all;
  for (std::size_t group = 0; group < partials_.size(); ++group) {
    all.push_back(partials_[group]);
    for (const std::uint32_t row : std::span(extreme_rows).subspan(group * stride, stride)) {
      if (row != partials_[group].row) all.push_back({.row = row, .first_total = no_total});
    }
  }
  // The rows are merged with those of other layers, so they must be in key order.
  std::ranges::stable_sort(all, {}, &PartialAggregate::row);
  partials_ = std::move(all);
  return {};
}

}  // namespace coldbase::db
