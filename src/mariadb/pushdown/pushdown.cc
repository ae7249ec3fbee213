#include "mariadb/pushdown/pushdown.h"

#include "mariadb/variables.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {

std::unique_ptr<Pushdown> Pushdown::For(const ScannedIndex& index, bool merged,
                                        db::ScanSavings& savings) {
  THD& thd = *index.table.in_use;
  if (!PushesDown(&thd)) return nullptr;
  const std::optional<ScanPlan> plan = ReadScanPlan(index.table);
  if (!plan) return nullptr;

  std::vector<Item*> rest;
  db::Condition condition = TranslateWhere(index, plan->where, rest);
  std::optional<Aggregates> aggregates;
  if (!merged) aggregates = Aggregates::For(index, *plan, rest);
  if (condition.accepts_all() && !aggregates) return nullptr;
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
