#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "db/run/run_cursor.h"

namespace coldbase::db {

// Describes the aggregates that a scan may compute in place of returning every row. Rows that are
// equal in the grouping columns become one partial aggregate: the reader gets the first of them,
// with the count and the sums of all.
struct AggregateSpec {
  struct Total {
    std::uint32_t column = 0;
    // Converts a stored integer to the amount that it adds to the sum. Null if values are only
    // counted.
    std::function<__int128(std::uint64_t)> addend;
  };

  std::vector<std::uint32_t> group_by;  // The grouping columns, which are compared by their bytes.
  std::vector<Total> totals;
  // Integer columns whose minimum and maximum the reader needs.
  std::vector<std::uint32_t> extremes;
};

// The sum and the count of one column's non-null values.
struct ColumnTotal {
  __int128 sum = 0;
  std::uint32_t values = 0;
};

// A group of `rows` rows, represented by its first row.
struct PartialAggregate {
  std::uint32_t row = 0;
  // Zero for an extra row that is shown only because it has a minimum or maximum.
  std::uint32_t rows = 0;
  std::uint32_t first_total = 0;  // Where its totals start. See Aggregator::ColumnTotalsOf.
};

// Computes partial aggregates over rows of one block. It reuses its memory between calls.
class Aggregator {
 public:
  explicit Aggregator(AggregateSpec aggregate_spec) : aggregate_spec_(std::move(aggregate_spec)) {}

  const AggregateSpec& aggregate_spec() const { return aggregate_spec_; }

  // `rows` must ascend, and be in the cursor's block. The partial aggregates come in the order of
  // their first rows. The rows that hold their minimums and maximums are among them, in the same
  // order.
  Status AggregateRows(RunCursor& run, std::span<const std::uint32_t> rows);

  std::span<const PartialAggregate> partials() const { return partials_; }
  // Returns one element for each of AggregateSpec::totals.
  std::span<const ColumnTotal> ColumnTotalsOf(const PartialAggregate& partial) const {
    return std::span(column_totals_).subspan(partial.first_total, aggregate_spec_.totals.size());
  }

 private:
  struct Group {
    std::uint64_t number = 0;  // DecodedColumn::number of the latest grouping column.
    // The number of the group that this group was split from, times two, plus one if the value is
    // NULL.
    std::uint32_t origin = 0;

    bool operator==(const Group&) const = default;
  };

  void SplitGroups(const format::DecodedColumn& column, std::span<const std::uint32_t> rows);
  void SumColumn(const format::DecodedColumn& column, std::span<const std::uint32_t> rows,
                 std::size_t total);
  Status AddExtremes(RunCursor& run, std::span<const std::uint32_t> rows);

  AggregateSpec aggregate_spec_;
  std::vector<std::uint32_t> group_of_;  // The group of each row, by its position in `rows`.
  std::vector<Group> groups_;
  // A hash table of indexes into `groups_`, plus one. Zero is an empty slot.
  std::vector<std::uint32_t> slots_;
  std::vector<PartialAggregate> partials_;
  std::vector<ColumnTotal> column_totals_;
};

}  // namespace coldbase::db
