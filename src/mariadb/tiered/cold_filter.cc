#include "mariadb/tiered/cold_filter.h"

#include <vector>

#include "mariadb/variables.h"
#include "mariadb/workarounds/query_plan.h"

namespace coldbase::mariadb {

// The server also prunes partitions by the WHERE clause, but it still checks that clause itself.
const PartitionChoice* ColdFilter::NamedPartitions() {
  const TABLE_LIST* const named = table_.pos_in_table_list;
  if (named == nullptr || named->partition_names == nullptr) return nullptr;
  if (!named_) named_ = PartitionChoice::ToRead(table_);
  return &*named_;
}

db::Condition ColdFilter::ConditionOn(std::uint32_t index, Item* where) {
  std::vector<Item*> rest;
  std::vector<db::Condition> parts;
  const ScannedIndex scanned{table_, mapping_, mapping_.indexes[index].column_of_field};
  db::Condition translated = TranslateWhere(scanned, where, rest);
  if (!translated.accepts_all()) parts.push_back(std::move(translated));
  if (const PartitionChoice* named = NamedPartitions()) {
    db::Condition in_partition = named->ToCondition(mapping_, index);
    if (!in_partition.accepts_all()) parts.push_back(std::move(in_partition));
  }
  return db::Condition::AllOf(std::move(parts));
}

bool ColdFilter::MayWant(const table::Summary& summary) {
  if (table_.part_info != nullptr && bitmap_is_clear_all(&table_.part_info->read_partitions))
    return false;
  Item* const where = WhereOnTable(table_);
  if (!may_want_ || judged_where_ != where || judged_rows_ != summary.rows) {
    db::Condition condition = ConditionOn(0, where);
    may_want_ = condition.accepts_all() || condition.EvaluateZoneMap(summary.ToZoneMap()) != false;
    judged_where_ = where;
    judged_rows_ = summary.rows;
  }
  return *may_want_;
}

bool ColdFilter::IsInNamedPartition(const uchar* record) {
  const PartitionChoice* const named = NamedPartitions();
  return named == nullptr || named->Contains(record);
}

db::Scan* ColdFilter::ScanFor(std::uint32_t index, bool may_aggregate) {
  THD& thd = *table_.in_use;
  const auto [planned, first_scan] = pushdowns_.try_emplace(index);
  if (first_scan && PushesDown(&thd)) {
    // A partial aggregate stands for rows that nothing else has checked.
    may_aggregate = may_aggregate && table_.file->pushed_idx_cond == nullptr &&
                    NamedPartitions() == nullptr && thd.lex->sql_command == SQLCOM_SELECT;
    if (table_.reginfo.join_tab != nullptr && NamedPartitions() == nullptr) {
      planned->second = Pushdown::For({table_, mapping_, mapping_.indexes[index].column_of_field},
                                      !may_aggregate, savings_);
    } else if (db::Condition condition = ConditionOn(index, WhereOnTable(table_));
               !condition.accepts_all()) {
      planned->second =
          std::make_unique<Pushdown>(thd, std::move(condition), std::nullopt, savings_);
    }
  }
  if (!planned->second) return nullptr;
  last_ = planned->second.get();
  return &last_->scan();
}

}  // namespace coldbase::mariadb
