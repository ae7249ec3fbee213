#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "db/scan/aggregator.h"
#include "mariadb/pushdown/predicate.h"
#include "mariadb/workarounds/query_plan.h"

namespace coldbase::mariadb {

// Lets one row stand for many in a query's aggregate functions. The scan groups the rows that agree
// in everything else that the query uses, and returns one row of each group. The server still
// checks, groups and sorts those rows. Before each, it is told what the whole group adds to its
// counts and sums.
class Aggregates {
 public:
  // Returns nullopt unless every row feeds aggregate functions that can take a partial result.
  // `rest` is the part of the WHERE clause that only the server checks.
  static std::optional<Aggregates> For(const ScannedIndex& index, const ScanPlan& plan,
                                       std::span<Item* const> rest);

  const db::AggregateSpec& aggregate_spec() const { return aggregate_spec_; }

  // These tell the server's COUNT and SUM functions what the next row adds: its own values, or
  // those of its whole group. One of them must be called for every row that is returned, because
  // the server otherwise adds the previous partial result again.
  void AnnounceRow() const;
  void AnnouncePartial(const db::PartialAggregate& partial,
                       std::span<const db::ColumnTotal> column_totals) const;

 private:
  struct Target {
    Item_sum* function = nullptr;
    Field* field = nullptr;  // Null to count rows.
    std::size_t total = 0;   // The column's position in AggregateSpec::totals.
  };

  bool AddFunction(const ScannedIndex& index, Item_sum& function);
  bool GroupByColumnsOf(const ScannedIndex& index, Item& expression);

  db::AggregateSpec aggregate_spec_;
  std::vector<Target> counts_;
  std::vector<Target> sums_;
};

}  // namespace coldbase::mariadb
