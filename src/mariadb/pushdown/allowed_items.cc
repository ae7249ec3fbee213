#include "mariadb/pushdown/allowed_items.h"

#include <algorithm>
#include <span>

namespace coldbase::mariadb {
namespace {

bool IsValue(const Item& item) {
  return IsExactly<Item_null, Item_bool, Item_bool_static, Item_int, Item_uint, Item_int_with_ref,
                   Item_decimal, Item_float, Item_string, Item_string_with_introducer,
                   Item_hex_hybrid, Item_hex_string, Item_bin_string, Item_date_literal,
                   Item_date_literal_for_invalid_dates, Item_datetime_literal_for_invalid_dates,
                   Item_time_literal, Item_datetime_literal, Item_timestamp_literal, Item_param,
                   Item_splocal>(item);
}

bool IsCache(const Item& item) {
  return IsExactly<Item_cache_int, Item_cache_decimal, Item_cache_float, Item_cache_double,
                   Item_cache_str, Item_cache_date, Item_cache_time, Item_cache_datetime,
                   Item_cache_timestamp>(item);
}

bool IsChoice(const Item& item) {
  return IsExactly<Item_func_not, Item_func_if, Item_func_ifnull, Item_func_coalesce,
                   Item_func_case_searched, Item_func_case_simple>(item);
}

bool IsArithmetic(const Item& item) {
  return IsExactly<Item_func_plus, Item_func_minus, Item_func_mul, Item_func_div, Item_func_int_div,
                   Item_func_mod, Item_func_neg, Item_func_abs, Item_func_floor, Item_func_ceiling,
                   Item_func_round>(item);
}

bool IsTextFunction(const Item& item) {
  return IsExactly<Item_func_concat, Item_func_left, Item_func_right, Item_func_substr,
                   Item_func_lcase, Item_func_ucase, Item_func_octet_length, Item_func_char_length,
                   Item_func_binary, Item_func_conv_charset, Item_func_set_collation>(item);
}

// NOW() and the like are allowed because they give the statement's start time for every row.
bool IsTimeFunction(const Item& item) {
  return IsExactly<Item_func_now_local, Item_func_now_utc, Item_func_curdate_local,
                   Item_func_curdate_utc, Item_date_add_interval, Item_date_typecast,
                   Item_datetime_typecast, Item_extract, Item_func_year, Item_func_quarter,
                   Item_func_month, Item_func_week, Item_func_yearweek, Item_func_dayofmonth,
                   Item_func_hour, Item_func_to_days, Item_func_date_format,
                   Item_func_from_unixtime, Item_func_unix_timestamp>(item);
}

Item& Dereferenced(Item& item) {
  if (!IsExactly<Item_ref, Item_direct_ref, Item_direct_view_ref>(item)) return item;
  Item** const target = static_cast<Item_ref&>(item).ref;
  return target == nullptr || *target == nullptr ? item : Dereferenced(**target);
}

}  // namespace

bool IsComparison(const Item& item) {
  return IsExactly<Item_func_eq, Item_func_equal, Item_func_ne, Item_func_lt, Item_func_le,
                   Item_func_ge, Item_func_gt, Item_func_between, Item_func_in, Item_func_isnull,
                   Item_func_isnotnull, Item_func_like>(item);
}

Item_field* AsColumn(Item& item) {
  Item& target = Dereferenced(item);
  if (!IsExactly<Item_field>(target)) return nullptr;
  auto& column = static_cast<Item_field&>(target);
  return column.field == nullptr ? nullptr : &column;
}

bool IsAllowed(Item& item, std::vector<Item_field*>& columns) {
  if (Item_field* column = AsColumn(item)) {
    columns.push_back(column);
    return true;
  }
  Item& node = Dereferenced(item);
  if (IsValue(node)) return true;
  // A user variable is constant here, because a statement that assigns to one gets no pushdown.
  if (IsExactly<Item_func_get_user_var>(node)) return true;
  if (IsCache(node)) {
    Item* const cached = static_cast<Item_cache&>(node).get_example();
    return cached != nullptr && IsAllowedConstant(*cached);
  }
  if (IsExactly<Item_cond_and, Item_cond_or>(node)) {
    for (Item& part : *static_cast<Item_cond&>(node).argument_list()) {
      if (!IsAllowed(part, columns)) return false;
    }
    return true;
  }
  if (!IsComparison(node) && !IsChoice(node) && !IsArithmetic(node) && !IsTextFunction(node) &&
      !IsTimeFunction(node)) {
    return false;
  }
  const auto& function = static_cast<Item_func&>(node);
  return std::ranges::all_of(std::span(function.arguments(), function.argument_count()),
                             [&](Item* argument) { return IsAllowed(*argument, columns); });
}

// The expression may have columns. If the optimizer has found that a table gives only one row, its
// columns count as constants.
bool IsAllowedConstant(Item& item) {
  std::vector<Item_field*> columns;
  return IsAllowed(item, columns) && item.const_item();
}

}  // namespace coldbase::mariadb
