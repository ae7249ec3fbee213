#include "db/scan/bundler.h"

#include <algorithm>
#include <bit>

#include "format/words.h"

namespace coldbase::db {

std::uint32_t Bundling::width() const {
  std::uint32_t width = 0;
  for (const std::uint32_t column : alike) width = std::max(width, column + 1);
  for (const Total& total : totals) width = std::max(width, total.column + 1);
  for (const std::uint32_t column : extremes) width = std::max(width, column + 1);
  return width;
}

Status Bundler::Gather(RunCursor& run, std::span<const std::uint32_t> rows) {
  bundles_.clear();
  if (rows.empty()) return {};
  group_of_.assign(rows.size(), 0);
  groups_.assign(1, {});
  for (const std::uint32_t index : bundling_.alike) {
    CB_ASSIGN(const format::DecodedColumn* column, run.Column(index));
    Split(*column, rows);
  }

  const std::size_t totals = bundling_.totals.size();
  for (std::size_t i = 0, next = 0; i < rows.size(); i = next) {
    const std::uint32_t group = group_of_[i];
    while (next < rows.size() && group_of_[next] == group) ++next;
    if (group == bundles_.size())
      bundles_.push_back(
          {.row = rows[i], .first_tally = static_cast<std::uint32_t>(group * totals)});
    bundles_[group].rows += next - i;
  }
  // The last are for the rows that stand for none.
  tallies_.assign((bundles_.size() + 1) * totals, {});
  for (std::size_t total = 0; total < totals; ++total) {
    CB_ASSIGN(const format::DecodedColumn* column, run.Column(bundling_.totals[total].column));
    Total(*column, rows, total);
  }
  return bundling_.extremes.empty() ? Status() : AddExtremes(run, rows);
}

// Groups are numbered in the order of their first rows.
void Bundler::Split(const format::DecodedColumn& column, std::span<const std::uint32_t> rows) {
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
    std::size_t slot = format::Scatter(format::Scatter(group.number) + group.origin) >> shift;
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

void Bundler::Total(const format::DecodedColumn& column, std::span<const std::uint32_t> rows,
                    std::size_t total) {
  const auto& addend = bundling_.totals[total].addend;
  const std::size_t totals = bundling_.totals.size();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (column.null(rows[i])) continue;
    Tally& tally = tallies_[group_of_[i] * totals + total];
    ++tally.values;
    if (addend) tally.sum += addend(column.number(rows[i]));
  }
}

Status Bundler::AddExtremes(RunCursor& run, std::span<const std::uint32_t> rows) {
  // For each group and column, the rows of the least and of the greatest value.
  const std::size_t stride = 2 * bundling_.extremes.size();
  std::vector<std::uint32_t> holders;
  for (const Bundle& bundle : bundles_) holders.insert(holders.end(), stride, bundle.row);
  for (std::size_t place = 0; place < stride; place += 2) {
    CB_ASSIGN(const format::DecodedColumn* column, run.Column(bundling_.extremes[place / 2]));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (column->null(rows[i])) continue;
      std::uint32_t& least = holders[group_of_[i] * stride + place];
      std::uint32_t& greatest = holders[group_of_[i] * stride + place + 1];
      const std::uint64_t value = column->number(rows[i]);
      if (column->null(least) || value < column->number(least)) least = rows[i];
      if (column->null(greatest) || value > column->number(greatest)) greatest = rows[i];
    }
  }
  const auto no_tally = static_cast<std::uint32_t>(tallies_.size() - bundling_.totals.size());
  std::vector<Bundle> all;
  for (std::size_t group = 0; group < bundles_.size(); ++group) {
    all.push_back(bundles_[group]);
    for (const std::uint32_t row : std::span(holders).subspan(group * stride, stride)) {
      if (row != bundles_[group].row) all.push_back({.row = row, .first_tally = no_tally});
    }
  }
  bundles_ = std::move(all);
  return {};
}

}  // namespace coldbase::db
