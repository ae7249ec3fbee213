#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "db/scan/aggregator.h"
#include "mariadb/pushdown/predicate.h"

namespace coldbase::mariadb {

// Lets one row stand for many in a query's aggregates. The server still checks, groups and sorts
// the rows that it gets, and is told beforehand what each adds to its counts and sums.
class Aggregates {
 public:
  // Nothing unless every row that the table delivers goes straight to aggregates that can be told.
  // `rest` is the part of the WHERE clause that only the server checks.
  static std::optional<Aggregates> For(const ScannedIndex& index, JOIN_TAB& step,
                                       std::span<Item* const> rest);

  const db::AggregateSpec& aggregate_spec() const { return aggregate_spec_; }

  // One of these must follow the delivery of every row, because the server keeps what it was last
  // told.
  void AnnounceRow() const;
  void AnnouncePartial(const db::PartialAggregate& partial,
                       std::span<const db::ColumnTotal> column_totals) const;

 private:
  struct Target {
    Item_sum* function = nullptr;
    Field* field = nullptr;  // Null to count rows.
    std::size_t total = 0;
  };

  bool Add(const ScannedIndex& index, Item_sum& function);
  bool KeepApartBy(const ScannedIndex& index, Item& expression);

  db::AggregateSpec aggregate_spec_;
  std::vector<Target> counts_;
  std::vector<Target> sums_;
};

}  // namespace coldbase::mariadb
