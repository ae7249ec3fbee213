#include "mariadb/workarounds/query_plan.h"

#include <iterator>

namespace coldbase::mariadb {
namespace {

// Whether the statement could tell that rows were left out, or could change a constant as it goes.
bool NoticesEachRow(LEX& lex, const SELECT_LEX& select) {
  for (const TABLE_LIST* table = lex.query_tables; table != nullptr; table = table->next_global) {
    if (table->sequence) return true;
  }
  return !lex.set_var_list.is_empty() || lex.uses_stored_routines() || lex.with_rownum ||
         lex.limit_rows_examined != nullptr ||
         (select.uncacheable & (UNCACHEABLE_RAND | UNCACHEABLE_SIDEEFFECT)) != 0;
}

// The other ways of reading a table choose where to go on from each row that they see, or look up
// only a few rows at a time.
bool WalksPlainly(const JOIN_TAB& step, const SQL_SELECT* select) {
  if (step.use_quick == 2 || step.loosescan_match_tab != nullptr) return false;
  if (select != nullptr && select->quick != nullptr)
    return select->quick->get_type() == QUICK_SELECT_I::QS_TYPE_RANGE;
  const bool first = &step == step.join->join_tab + step.join->const_tables;
  return step.type == JT_ALL || step.type == JT_NEXT || (step.type == JT_REF && first);
}

// This follows how set_postjoin_aggr_write_func and setup_end_select_func decide where rows go.
bool FeedsAggregates(const JOIN_TAB& step) {
  const JOIN& join = *step.join;
  // The scanned table must be the only one. It must not be in a semi-join either, where the server
  // keeps only one of the matching rows.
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

}  // namespace

std::optional<ScanPlan> ReadScanPlan(const TABLE& table) {
  JOIN_TAB* const step = table.reginfo.join_tab;
  // On the inner side of an outer join, leaving a row out would make the server add a row of NULLs.
  if (step == nullptr || step->join == nullptr || step->table != &table ||
      step->join->optimization_state != JOIN::OPTIMIZATION_DONE || table.maybe_null != 0 ||
      NoticesEachRow(*table.in_use->lex, *step->join->select_lex)) {
    return std::nullopt;
  }
  const SQL_SELECT* const select =
      step->filesort != nullptr ? step->filesort->select : step->select;
  if (!WalksPlainly(*step, select)) return std::nullopt;

  ScanPlan plan{.where = step->select_cond};
  if (step->filesort != nullptr) plan.where = select == nullptr ? nullptr : select->cond;
  if (!FeedsAggregates(*step)) return plan;
  for (Item_sum** function = step->join->sum_funcs; *function != nullptr; ++function)
    plan.aggregates.push_back(*function);
  for (Item& item : step->join->all_fields) {
    if (!item.with_sum_func() && item.type() != Item::SUM_FUNC_ITEM)
      plan.plain_outputs.push_back(&item);
  }
  return plan;
}

Item* WhereOnTable(const TABLE& table) {
  LEX& lex = *table.in_use->lex;
  if (table.maybe_null != 0) return nullptr;
  if (const JOIN_TAB* step = table.reginfo.join_tab) {
    const bool planned = step->join != nullptr && step->table == &table &&
                         step->join->optimization_state == JOIN::OPTIMIZATION_DONE;
    return planned && !NoticesEachRow(lex, *step->join->select_lex) ? step->join->conds : nullptr;
  }
  const bool changes_one_table =
      lex.sql_command == SQLCOM_UPDATE || lex.sql_command == SQLCOM_DELETE;
  if (!changes_one_table || table.pos_in_table_list != lex.query_tables) return nullptr;
  const SELECT_LEX& select = *lex.first_select_lex();
  const bool usable = select.where != nullptr && select.where->fixed();
  return usable && !NoticesEachRow(lex, select) ? select.where : nullptr;
}

void SetNextCount(Item_sum& count, longlong rows) {
  static_cast<Item_sum_count&>(count).direct_add(rows);
}

void SetNextSum(Item_sum& function, my_decimal* sum) {
  static_cast<Item_sum_sum&>(function).direct_add(sum);
}

}  // namespace coldbase::mariadb
