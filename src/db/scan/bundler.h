#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "db/run/run_cursor.h"

namespace coldbase::db {

// What a reader needs to know of rows that it does not see one by one.
struct Bundling {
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
struct Tally {
  __int128 sum = 0;
  std::uint32_t values = 0;
};

// A row that stands for `rows` rows, itself the first of them.
struct Bundle {
  std::uint32_t row = 0;
  std::uint32_t rows = 0;  // Zero for a row that is shown only for an extreme value.
  std::uint32_t first_tally = 0;
};

// Bundles rows of one block. It keeps its memory between calls.
class Bundler {
 public:
  explicit Bundler(Bundling bundling) : bundling_(std::move(bundling)) {}

  const Bundling& bundling() const { return bundling_; }

  // `rows` ascend, and are in the cursor's block. Bundles come in the order of their first rows,
  // each followed by its extremes.
  Status Gather(RunCursor& run, std::span<const std::uint32_t> rows);

  std::span<const Bundle> bundles() const { return bundles_; }
  // One for each of the totals.
  std::span<const Tally> TalliesOf(const Bundle& bundle) const {
    return std::span(tallies_).subspan(bundle.first_tally, bundling_.totals.size());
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

  Bundling bundling_;
  std::vector<std::uint32_t> group_of_;  // By place among the rows.
  std::vector<Group> groups_;
  std::vector<std::uint32_t> slots_;  // A hash table of groups, counted from one.
  std::vector<Bundle> bundles_;
  std::vector<Tally> tallies_;
};

}  // namespace coldbase::db
