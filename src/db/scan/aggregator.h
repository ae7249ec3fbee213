#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "db/run/run_cursor.h"

namespace coldbase::db {

// What a reader needs to know of rows that it does not see one by one.
struct AggregateSpec {
  struct Total {
    std::uint32_t column = 0;
    // What a stored integer adds to the sum. Null if values are only counted.
    std::function<__int128(std::uint64_t)> addend;
  };

  std::vector<std::uint32_t> alike;  // The rows of a bundle have the same bytes in these columns.
  std::vector<Total> totals;
  std::vector<std::uint32_t> extremes;  // Integer columns whose least and greatest must be seen.

  // One more than the highest column.
  std::uint32_t width() const;
};

// Of the values of one column that are not null.
struct ColumnTotal {
  __int128 sum = 0;
  std::uint32_t values = 0;
};

// A row that stands for `rows` rows, itself the first of them.
struct PartialAggregate {
  std::uint32_t row = 0;
  std::uint32_t rows = 0;  // Zero for a row that is shown only for an extreme value.
  std::uint32_t first_total = 0;
};

// Bundles rows of one block. It keeps its memory between calls.
class Aggregator {
 public:
  explicit Aggregator(AggregateSpec aggregate_spec) : aggregate_spec_(std::move(aggregate_spec)) {}

  const AggregateSpec& aggregate_spec() const { return aggregate_spec_; }

  // `rows` ascend, and are in the cursor's block. Bundles come in the order of their first rows,
  // each followed by its extremes.
  Status Gather(RunCursor& run, std::span<const std::uint32_t> rows);

  std::span<const PartialAggregate> partials() const { return partials_; }
  // One for each of the totals.
  std::span<const ColumnTotal> ColumnTotalsOf(const PartialAggregate& partial) const {
    return std::span(column_totals_).subspan(partial.first_total, aggregate_spec_.totals.size());
  }

 private:
  struct Group {
    std::uint64_t number = 0;
    std::uint32_t origin = 0;  // Twice the group that it was split from, plus one for NULL.

    bool operator==(const Group&) const = default;
  };

  void Split(const format::DecodedColumn& column, std::span<const std::uint32_t> rows);
  void Total(const format::DecodedColumn& column, std::span<const std::uint32_t> rows,
             std::size_t total);
  Status AddExtremes(RunCursor& run, std::span<const std::uint32_t> rows);

  AggregateSpec aggregate_spec_;
  std::vector<std::uint32_t> group_of_;  // By place among the rows.
  std::vector<Group> groups_;
  std::vector<std::uint32_t> slots_;  // A hash table of groups, counted from one.
  std::vector<PartialAggregate> partials_;
  std::vector<ColumnTotal> column_totals_;
};

}  // namespace coldbase::db
