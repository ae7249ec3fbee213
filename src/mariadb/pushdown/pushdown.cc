#include "mariadb/pushdown/pushdown.h"

#include "mariadb/killed.h"
#include "mariadb/variables.h"

namespace coldbase::mariadb {
namespace {

// Whether a statement could tell that rows were left out, or change a constant as it goes.
bool NoticesEachRow(LEX& lex, const SELECT_LEX& select) {
  for (const TABLE_LIST* table = lex.query_tables; table != nullptr; table = table->next_global) {
    if (table->sequence) return true;
  }
  return !lex.set_var_list.is_empty() || lex.uses_stored_routines() || lex.with_rownum ||
         lex.limit_rows_examined != nullptr ||
         (select.uncacheable & (UNCACHEABLE_RAND | UNCACHEABLE_SIDEEFFECT)) != 0;
}

// Other ways of reading jump about on seeing a row, or look up only a few at a time.
bool WalksPlainly(const JOIN_TAB& step, const SQL_SELECT* select) {
  if (step.use_quick == 2 || step.loosescan_match_tab != nullptr) return false;
  if (select != nullptr && select->quick != nullptr)
    return select->quick->get_type() == QUICK_SELECT_I::QS_TYPE_RANGE;
  const bool first = &step == step.join->join_tab + step.join->const_tables;
  return step.type == JT_ALL || step.type == JT_NEXT || (step.type == JT_REF && first);
}

}  // namespace

std::unique_ptr<Pushdown> Pushdown::For(const ScannedIndex& index, bool merged,
                                        db::ScanSavings& savings) {
  THD& thd = *index.table.in_use;
  JOIN_TAB* const step = index.table.reginfo.join_tab;
  if (step == nullptr || step->join == nullptr || step->table != &index.table ||
      step->join->optimization_state != JOIN::OPTIMIZATION_DONE || index.table.maybe_null != 0 ||
      !PushesDown(&thd) || NoticesEachRow(*thd.lex, *step->join->select_lex)) {
    return nullptr;
  }
  const SQL_SELECT* const select =
      step->filesort != nullptr ? step->filesort->select : step->select;
  if (!WalksPlainly(*step, select)) return nullptr;
  Item* where = step->select_cond;
  if (step->filesort != nullptr) where = select == nullptr ? nullptr : select->cond;

  std::vector<Item*> rest;
  db::Condition condition = TranslateWhere(index, where, rest);
  std::optional<Aggregates> aggregates;
  if (!merged) aggregates = Aggregates::For(index, *step, rest);
  if (condition.wants_all() && !aggregates) return nullptr;
  return std::make_unique<Pushdown>(thd, std::move(condition), std::move(aggregates), savings);
}

Pushdown::Pushdown(THD& thd, db::Condition condition, std::optional<Aggregates> aggregates,
                   db::ScanSavings& savings)
    : aggregates_(std::move(aggregates)),
      scan_(
          std::move(condition),
          aggregates_ ? std::optional(aggregates_->aggregate_spec()) : std::nullopt,
          [&thd] { return IsKilled(thd); }, savings) {}

void Pushdown::Announce(bool scanned) const {
  if (!aggregates_) return;
  if (const db::PartialAggregate* partial = scanned ? scan_.partial() : nullptr) {
    aggregates_->AnnouncePartial(*partial, scan_.column_totals());
  } else {
    aggregates_->AnnounceRow();
  }
}

}  // namespace coldbase::mariadb
