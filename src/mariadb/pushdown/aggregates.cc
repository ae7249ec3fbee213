#include "mariadb/pushdown/aggregates.h"

#include <algorithm>

#include "mariadb/pushdown/allowed_items.h"
#include "mariadb/pushdown/exact_numbers.h"

namespace coldbase::mariadb {
namespace {

// As set_postjoin_aggr_write_func and setup_end_select_func decide it.
bool FeedsAggregates(const JOIN_TAB& step) {
  const JOIN& join = *step.join;
  // Of a semi-join's rows, the server keeps only one.
  if (join.table_count != join.const_tables + 1 || step.emb_sj_nest != nullptr ||
      step.filesort != nullptr || join.procedure != nullptr ||
      join.rollup.state != ROLLUP::STATE_NONE || join.select_lex->have_window_funcs() ||
      join.sum_funcs == nullptr || join.sum_funcs[0] == nullptr) {
    return false;
  }
  if (step.next_select == end_send_group) return true;
  if (step.next_select != sub_select_postjoin_aggr) return false;
  const JOIN_TAB& next = *std::next(&step);
  return join.sort_and_group_aggr_tab == &next ||
         (next.table->group != nullptr && next.tmp_table_param->sum_func_count > 0 &&
          !next.tmp_table_param->precomputed_group_by);
}

// Whether MIN and MAX go by the order of the stored integers, in which equals are identical.
bool OrdersAsStored(const table::Column& column) {
  return AddendOf(column) || (column.is_temporal() && column.type != table::SqlType::kTimestamp);
}

bool IsNonNullLiteral(Item& item) {
  return IsAllowedConstant(item) && item.basic_const_item() && !item.maybe_null();
}

}  // namespace

std::optional<Aggregates> Aggregates::For(const ScannedIndex& index, JOIN_TAB& step,
                                          std::span<Item* const> rest) {
  if (!FeedsAggregates(step)) return std::nullopt;
  Aggregates aggregates;
  for (Item_sum** function = step.join->sum_funcs; *function != nullptr; ++function) {
    if (!aggregates.Add(index, **function)) return std::nullopt;
  }
  for (Item* part : rest) {
    if (!aggregates.KeepApartBy(index, *part)) return std::nullopt;
  }
  // These include all that the query groups by.
  for (Item& item : step.join->all_fields) {
    if (!item.with_sum_func() && item.type() != Item::SUM_FUNC_ITEM &&
        !aggregates.KeepApartBy(index, item)) {
      return std::nullopt;
    }
  }
  return aggregates;
}

bool Aggregates::Add(const ScannedIndex& index, Item_sum& function) {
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
      // These need to see each value, but only once.
      return std::ranges::all_of(arguments, [&](Item* item) { return KeepApartBy(index, *item); });
    default:
      return false;
  }
}

// False unless the expression depends on nothing but columns of the index.
bool Aggregates::KeepApartBy(const ScannedIndex& index, Item& expression) {
  std::vector<Item_field*> columns;
  if (!IsAllowed(expression, columns)) return false;
  for (Item_field* item : columns) {
    if (item->field->table != &index.table) continue;
    const Field* const field = index.FieldOf(item);
    if (field == nullptr) return false;
    const std::uint32_t column = index.ColumnOf(*field);
    if (std::ranges::count(aggregate_spec_.alike, column) == 0)
      aggregate_spec_.alike.push_back(column);
  }
  return true;
}

void Aggregates::AnnounceRow() const {
  for (const Target& count : counts_) {
    const bool counts = count.field == nullptr || !count.field->is_null();
    static_cast<Item_sum_count*>(count.function)->direct_add(counts ? 1 : 0);
  }
  for (const Target& sum : sums_) {
    my_decimal value;
    static_cast<Item_sum_sum*>(sum.function)
        ->direct_add(sum.field->is_null() ? nullptr : sum.field->val_decimal(&value));
  }
}

void Aggregates::AnnouncePartial(const db::PartialAggregate& partial,
                                 std::span<const db::ColumnTotal> column_totals) const {
  if (partial.rows == 1) return AnnounceRow();
  for (const Target& count : counts_) {
    static_cast<Item_sum_count*>(count.function)
        ->direct_add(count.field == nullptr ? partial.rows : column_totals[count.total].values);
  }
  for (const Target& sum : sums_) {
    const db::ColumnTotal& column_total = column_totals[sum.total];
    my_decimal value;
    if (column_total.values > 0) ToDecimal(column_total.sum, sum.field->decimals(), value);
    static_cast<Item_sum_sum*>(sum.function)
        ->direct_add(column_total.values > 0 ? &value : nullptr);
  }
}

}  // namespace coldbase::mariadb
