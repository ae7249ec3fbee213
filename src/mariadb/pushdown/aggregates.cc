#include "mariadb/pushdown/aggregates.h"

#include <algorithm>

#include "mariadb/pushdown/allowed_items.h"
#include "mariadb/pushdown/exact_numbers.h"

namespace coldbase::mariadb {
namespace {

// Whether the scan can find a column's MIN and MAX by comparing its stored integers. Values that
// the server finds equal must then be identical, or the scan could pick a different one of them
// than the server would.
bool OrdersAsStored(const table::Column& column) {
  return AddendOf(column) || (column.is_temporal() && column.type != table::SqlType::kTimestamp);
}

bool IsNonNullLiteral(Item& item) {
  return IsAllowedConstant(item) && item.basic_const_item() && !item.maybe_null();
}

}  // namespace

std::optional<Aggregates> Aggregates::For(const ScannedIndex& index, const ScanPlan& plan,
                                          std::span<Item* const> rest) {
  if (plan.aggregates.empty()) return std::nullopt;
  Aggregates aggregates;
  for (Item_sum* function : plan.aggregates) {
    if (!aggregates.AddFunction(index, *function)) return std::nullopt;
  }
  const auto group_by = [&](Item* item) { return aggregates.GroupByColumnsOf(index, *item); };
  if (!std::ranges::all_of(rest, group_by) || !std::ranges::all_of(plan.plain_outputs, group_by))
    return std::nullopt;
  return aggregates;
}

bool Aggregates::AddFunction(const ScannedIndex& index, Item_sum& function) {
  if (!IsExactly<Item_sum_count, Item_sum_sum, Item_sum_min, Item_sum_max>(function)) return false;
  const std::span arguments(function.arguments(), function.argument_count());
  Field* const field = arguments.size() == 1 ? index.FieldOf(arguments[0]) : nullptr;
  const table::Column* described =
      field == nullptr ? nullptr : &index.mapping.spec->column(field->field_index);
  switch (function.sum_func()) {
    case Item_sum::COUNT_FUNC:
      if (field == nullptr && !IsNonNullLiteral(*arguments[0])) return false;
      counts_.push_back({&function, field, aggregate_spec_.totals.size()});
      if (field != nullptr) aggregate_spec_.totals.push_back({index.ColumnOf(*field)});
      return true;
    case Item_sum::SUM_FUNC:
      // A sum of floating-point numbers depends on their order.
      if (field == nullptr || function.result_type() != DECIMAL_RESULT) return false;
      sums_.push_back({&function, field, aggregate_spec_.totals.size()});
      aggregate_spec_.totals.push_back({index.ColumnOf(*field), AddendOf(*described)});
      return aggregate_spec_.totals.back().addend != nullptr;
    case Item_sum::MIN_FUNC:
    case Item_sum::MAX_FUNC:
      if (field != nullptr && OrdersAsStored(*described)) {
        const std::uint32_t column = index.ColumnOf(*field);
        if (std::ranges::count(aggregate_spec_.extremes, column) == 0)
          aggregate_spec_.extremes.push_back(column);
        return true;
      }
      [[fallthrough]];
    case Item_sum::COUNT_DISTINCT_FUNC:
      // These functions must see every distinct value, but do not care how often. So grouping by
      // their arguments is enough.
      return std::ranges::all_of(arguments,
                                 [&](Item* item) { return GroupByColumnsOf(index, *item); });
    default:
      return false;
  }
}

// Makes the rows of a partial aggregate agree in every column that the expression reads, so that
// one row gives its value for all. Returns false if it depends on anything else.
bool Aggregates::GroupByColumnsOf(const ScannedIndex& index, Item& expression) {
  std::vector<Item_field*> columns;
  if (!IsAllowed(expression, columns)) return false;
  for (Item_field* item : columns) {
    if (item->field->table != &index.table) continue;
    const Field* const field = index.FieldOf(item);
    if (field == nullptr) return false;
    const std::uint32_t column = index.ColumnOf(*field);
    if (std::ranges::count(aggregate_spec_.group_by, column) == 0)
      aggregate_spec_.group_by.push_back(column);
  }
  return true;
}

void Aggregates::AnnounceRow() const {
  for (const Target& count : counts_) {
    const bool counts = count.field == nullptr || !count.field->is_null();
    SetNextCount(*count.function, counts ? 1 : 0);
  }
  for (const Target& sum : sums_) {
    my_decimal value;
    SetNextSum(*sum.function, sum.field->is_null() ? nullptr : sum.field->val_decimal(&value));
  }
}

void Aggregates::AnnouncePartial(const db::PartialAggregate& partial,
                                 std::span<const db::ColumnTotal> column_totals) const {
  if (partial.rows == 1) return AnnounceRow();
  for (const Target& count : counts_) {
    SetNextCount(*count.function,
                 count.field == nullptr ? partial.rows : column_totals[count.total].values);
  }
  for (const Target& sum : sums_) {
    const db::ColumnTotal& column_total = column_totals[sum.total];
    my_decimal value;
    if (column_total.values > 0) ToDecimal(column_total.sum, sum.field->decimals(), value);
    SetNextSum(*sum.function, column_total.values > 0 ? &value : nullptr);
  }
}

}  // namespace coldbase::mariadb
