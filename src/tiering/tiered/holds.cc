#include "tiering/tiered/holds.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/tiered/batches.h"
#include "tiering/tiered/free_space.h"
#include "tiering/tiered/partition_bounds.h"

namespace coldbase::tiering {
namespace {

constexpr std::uint64_t kMaxKeysInHold = 10'000;

std::string DescribeHold(const TierRecord& hold) {
  return hold.partition.empty() ? "the rows where " + hold.subject : "partition " + hold.partition;
}

bool WasMadeWith(const TierRecord& hold, const std::string& partition,
                 const std::string& condition) {
  return SameIgnoringCase(hold.partition, partition) && hold.subject == condition;
}

// A RANGE partition that retired before the table was converted is not defined any more.
Status CheckHasPartition(TieredTable& table, const std::string& partition) {
  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(table.local().hot(), table.name()));
  const auto is_named = [&](const sql::Partition& one) {
    return SameIgnoringCase(one.name, partition);
  };
  if (std::ranges::any_of(found.partitions, is_named)) return {};
  if (found.subpartitioned) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("the table has no partition {}, and a subpartition cannot be held; name "
                    "a whole partition, or choose the rows with --where",
                    partition));
  }
  return Fail(
      ErrorCode::kInvalidArgument,
      fmt::format("the table has no partition {}; choose the rows with --where", partition));
}

// Returns the names of the held partitions that may have lost rows to partition DDL.
Result<std::vector<std::string>> ChangedHeldPartitions(TieredTable& table) {
  std::vector<std::string> changed;
  for (const TierRecord& hold : table.records().OfKind(record_kinds::kHold)) {
    if (hold.partition.empty()) continue;
    CB_ASSIGN(const std::string bounds,
              ReadPartitionBounds(table.local().hot(), table.name(), hold.partition));
    if (!BoundsCover(bounds, hold.bounds)) changed.push_back(hold.partition);
  }
  return changed;
}

Failure HeldPartitionHasChanged(const TieredTable& table, const std::string& partition) {
  return Refuse(fmt::format(
      "no rows expire, because partition {1} has been changed or removed since a restore held it; "
      "hold the rows that must stay with `coldbase restore {0} --where CONDITION --execute`, and "
      "then run `coldbase release {0} --partition {1} --execute`",
      table.name().Shown(), partition));
}

// Adds the keys of the cold rows to the hold. That keeps a restored row hot even if it is later
// updated and no longer meets the restore's condition.
Status HoldByKey(TieredTable& table, const RowSet& rows, std::uint64_t count, TierRecord& hold) {
  if (count > kMaxKeysInHold) {
    table.servers().observer().Note("these rows are held only while they meet the condition");
    return {};
  }
  const sql::Order order(table.definition(), table.definition().key()->parts);
  CB_ASSIGN(const auto keys, table.session().Query(table.In(
                                 Tier::kCold, fmt::format("SELECT {} FROM {} WHERE {}",
                                                          sql::SelectList(order.columns()),
                                                          table.Source(rows), rows.condition))));
  if (!keys.empty()) hold.held_keys += (hold.held_keys.empty() ? "" : " OR ") + order.OneOf(keys);
  return {};
}

Status ReleaseHolds(Servers& local, TierRecords& records, const std::string& partition,
                    const std::string& condition) {
  std::vector<TierRecord> holds = records.OfKind(record_kinds::kHold);
  if (holds.empty() && partition.empty() && condition.empty()) {
    local.observer().Note("nothing is held");
    return {};
  }
  const std::string all = holds.empty() ? "nothing" : Join(holds, "; ", DescribeHold);
  if (!partition.empty() || !condition.empty()) {
    std::erase_if(holds,
                  [&](const TierRecord& hold) { return !WasMadeWith(hold, partition, condition); });
  }
  if (holds.empty())
    return Fail(ErrorCode::kInvalidArgument, "there is no such hold; what is held is " + all);
  for (const TierRecord& hold : holds) {
    CB_TRY(
        local.RunStep({"release", hold.partition + hold.subject, "release " + DescribeHold(hold)},
                      [&] { return records.Remove(hold); }));
  }
  return {};
}

}  // namespace

Status RestoreTieredRows(TieredTable& table, const std::string& partition,
                         const std::string& condition) {
  CB_ASSIGN(const auto changed, ChangedHeldPartitions(table));
  RowSet rows;
  if (partition.empty()) {
    CB_ASSIGN(rows.condition, CheckCondition(table.session(), table.name().Quoted(), condition));
  } else {
    for (const std::string& name : changed) {
      if (SameIgnoringCase(name, partition)) return HeldPartitionHasChanged(table, name);
    }
    CB_TRY(CheckHasPartition(table, partition));
    rows.partitions = {partition};
  }
  TierRecord hold{.kind = record_kinds::kHold, .partition = partition, .subject = condition};
  for (const TierRecord& earlier : table.records().OfKind(record_kinds::kHold)) {
    if (WasMadeWith(earlier, partition, condition)) hold = earlier;
  }
  // A hold whose owner is unknown may be another table's, so this table gets a copy.
  const bool held = hold.id != 0;
  const auto is_hold = [&](const TierRecord& other) { return other.IsSameRow(hold); };
  if (std::ranges::any_of(table.records().uncertain_holds(), is_hold)) hold.id = 0;
  CB_ASSIGN(const std::uint64_t count, table.Count(Tier::kCold, rows));
  // The rows of a held partition that has changed need a new hold, although they are hot.
  if (count == 0 && changed.empty()) {
    if (!held && !partition.empty()) {
      return Fail(
          ErrorCode::kInvalidArgument,
          fmt::format("partition {} has no cold rows; `coldbase status` lists those that do",
                      partition));
    }
    table.servers().observer().Note(held ? "they are restored already"
                                         : "no cold row meets the condition");
    return {};
  }
  CB_TRY(CheckRoomForHotRows(table, count));
  const Step step{partition.empty() ? "restore_rows" : "restore_partition", partition + condition,
                  "restore " + DescribeHold(hold), count};
  return table.local().RunMoveStep(step, [&]() -> Result<std::uint64_t> {
    // The hold comes first, so that after a kill no rotation takes back what has been restored.
    if (partition.empty()) CB_TRY(HoldByKey(table, rows, count, hold));
    CB_TRY(table.records().Save(hold));
    if (!partition.empty()) CB_TRY(table.records().ForgetMoves(partition));
    return MoveRows(table, rows, Tier::kHot);
  });
}

Status ReleaseTieredRows(TieredTable& table, const std::string& partition,
                         const std::string& condition) {
  return ReleaseHolds(table.local(), table.records(), partition, condition);
}

Status RelinkHolds(TieredTable& table, const sql::TableName& from) {
  std::vector<TierRecord> holds;
  for (const TierRecord& hold : table.records().uncertain_holds()) {
    if (hold.table == from) holds.push_back(hold);
  }
  if (holds.empty() && from != table.name()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("the table is tiered, and no hold of {} is in doubt, so it needs no relink",
                    from.Shown()));
  }
  const std::string text = holds.empty()
                               ? "accept that the table has only the holds that are known"
                               : "take over the holds on " + Join(holds, "; ", DescribeHold);
  return table.local().RunStep({"relink", from.Shown(), text},
                               [&] { return table.records().Relink(holds); });
}

Result<bool> ReleaseOwnerlessHolds(Servers& servers, const sql::TableName& name,
                                   const std::string& partition, const std::string& condition) {
  if (!servers.hot().is_mariadb()) return false;
  CB_ASSIGN(const auto all, ReadTierRecords(servers.hot(), name.database));
  const auto has_name = [&](const TierRecord& record) {
    return record.kind == record_kinds::kHold && record.table == name;
  };
  if (std::ranges::none_of(all, has_name)) return false;
  CB_ASSIGN(Servers* const local, servers.Local());
  TierRecords records(servers, *local, name);
  CB_TRY(records.Load(""));
  if (records.OfKind(record_kinds::kHold).empty()) return false;
  CB_TRY(ReleaseHolds(*local, records, partition, condition));
  return true;
}

Status CheckHeldPartitions(TieredTable& table) {
  CB_ASSIGN(const auto changed, ChangedHeldPartitions(table));
  if (changed.empty()) return {};
  return HeldPartitionHasChanged(table, changed.front());
}

Result<std::optional<RowSet>> WithoutHeldRows(TieredTable& table, RowSet rows) {
  std::vector<std::string> conditions;
  bool holds_partition = false;
  for (const TierRecord& hold : table.records().OfKind(record_kinds::kHold)) {
    holds_partition = holds_partition || !hold.partition.empty();
    if (!hold.partition.empty()) continue;
    const auto condition = CheckCondition(table.session(), table.name().Quoted(), hold.subject);
    if (!condition)
      return WithContext("a restore's condition fails, so release it", condition.error());
    conditions.push_back(*condition);
    if (!hold.held_keys.empty()) conditions.push_back(hold.held_keys);
  }
  if (!conditions.empty())
    rows = rows.And(fmt::format("({}) IS NOT TRUE", Join(conditions, " OR ")));
  if (!holds_partition) return rows;

  if (rows.partitions.empty()) {
    CB_ASSIGN(const sql::Partitioning found,
              sql::PartitioningOf(table.local().hot(), table.name()));
    if (found.partitions.empty()) return rows;
    for (const sql::Partition& partition : found.partitions) {
      // A partition is listed once for each of its subpartitions.
      if (rows.partitions.empty() || rows.partitions.back() != partition.name)
        rows.partitions.push_back(partition.name);
    }
  }
  std::erase_if(rows.partitions, [&](const std::string& partition) {
    return table.records().Has(record_kinds::kHold, partition);
  });
  if (rows.partitions.empty()) return std::nullopt;
  return rows;
}

}  // namespace coldbase::tiering
