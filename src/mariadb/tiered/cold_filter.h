#pragma once

#include <map>
#include <memory>
#include <optional>

#include "mariadb/pushdown/pushdown.h"
#include "mariadb/tiered/partition_choice.h"
#include "table/tiered/summary.h"

namespace coldbase::mariadb {

// Which cold rows one statement wants, going by its WHERE and PARTITION clauses. It must not
// outlive the statement.
class ColdFilter {
 public:
  ColdFilter(TABLE& table, const table::RowMapping& mapping, db::ScanSavings& savings)
      : table_(table), mapping_(mapping), savings_(savings) {}

  // False if no row that the summary describes can be wanted.
  bool MayWant(const table::Summary& summary);
  bool IsInNamedPartition(const uchar* record);
  // Returns null if a scan of that index could leave nothing out.
  db::Scan* ScanFor(std::uint32_t index, bool may_aggregate);
  // As Pushdown::Announce, for every row of either tier.
  void Announce(bool scanned) const {
    if (last_ != nullptr) last_->Announce(scanned);
  }

 private:
  const PartitionChoice* NamedPartitions();
  db::Condition ConditionOn(std::uint32_t index, Item* where);

  TABLE& table_;
  const table::RowMapping& mapping_;
  db::ScanSavings& savings_;
  std::optional<PartitionChoice> named_;
  // The answer of MayWant, and what it was for. A summary that changes has more rows.
  std::optional<bool> may_want_;
  const Item* judged_where_ = nullptr;
  std::uint64_t judged_rows_ = 0;
  std::map<std::uint32_t, std::unique_ptr<Pushdown>> pushdowns_;  // By index.
  Pushdown* last_ = nullptr;
};

}  // namespace coldbase::mariadb
