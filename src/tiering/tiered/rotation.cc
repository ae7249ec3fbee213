#include "tiering/tiered/rotation.h"

#include <fmt/core.h>

#include <algorithm>

#include "tiering/archived_table/plaintext.h"
#include "tiering/archived_table/views.h"
#include "tiering/servers/cluster_check.h"
#include "tiering/servers/removal_guard.h"
#include "tiering/tiered/batches.h"
#include "tiering/tiered/due_rows.h"
#include "tiering/tiered/expire.h"
#include "tiering/tiered/holds.h"
#include "tiering/tiered/mark.h"
#include "tiering/tiered/shrink.h"

namespace coldbase::tiering {
namespace {

// Fewer late or changed rows than this leave too little space to be worth a table lock.
constexpr std::uint64_t kMinRowsToShrinkAgain = 10'000;

Status CheckReadyForColdRows(TieredTable& table, const TablePolicy& policy) {
  Servers& local = table.local();
  CB_TRY(CheckClockBeforeMove(local, policy));
  CB_TRY(CheckPlaintextAllowed(local, table.name()));
  if (local.execute()) CB_TRY(local.CheckColdReady(table.name().database));
  return CheckClusterIsSafe(local.hot());
}

Status RetireTieredPeriod(TieredTable& table, const OldPeriod& old) {
  const std::string& name = old.period.name;
  TierRecords& records = table.records();
  // This record comes first, because after a kill nothing else would show that rows have left.
  const bool shrink = !old.retired || old.hot_rows >= kMinRowsToShrinkAgain;
  if (shrink && !records.Has(record_kinds::kShrink, name))
    CB_TRY(
        records.Save({record_kinds::kShrink, name, "", "", old.hot_rows, old.period.size.bytes}));
  const std::string text = old.retired ? "move the late and changed rows of partition " + name
                                       : "retire partition " + name;
  return table.local().RunMoveStep(
      {"retire_partition", name, text, old.hot_rows}, [&]() -> Result<std::uint64_t> {
        CB_ASSIGN(const std::uint64_t moved, MoveRows(table, *old.rows, Tier::kCold));
        if (old.retired) return moved;
        // An earlier run may have been cut short, and then only it saw the whole partition.
        const TierRecord before = records.Get(record_kinds::kShrink, name);
        const bool resumed = before.rows != old.hot_rows;
        CB_TRY(records.Save({record_kinds::kMoved, name, "", "",
                             resumed ? std::max(before.rows, moved) : moved, before.hot_bytes}));
        return moved;
      });
}

Status RetireTieredPeriods(TieredTable& table, const TablePolicy& policy,
                           const Partitions& partitions) {
  CB_ASSIGN(const auto periods, OldPeriods(table, partitions.scheme, policy));
  if (std::ranges::any_of(periods, [](const OldPeriod& old) { return old.hot_rows > 0; }))
    CB_TRY(CheckReadyForColdRows(table, policy));
  for (const OldPeriod& old : periods) {
    if (!old.rows) {
      table.servers().observer().Note(
          fmt::format("partition {} stays hot until it is released", old.period.name));
    }
    if (old.hot_rows > 0) CB_TRY(RetireTieredPeriod(table, old));
  }
  return {};
}

Status ArchiveTieredRows(TieredTable& table, const TablePolicy& policy) {
  CB_ASSIGN(const auto rows, DueRows(table, policy));
  if (!table.records().OfKind(record_kinds::kHold).empty())
    table.servers().observer().Note(
        "the rows that a restore holds stay hot until they are released");
  if (!rows) return {};
  // The mover counts the rows itself, so only a dry run needs their number here.
  CB_ASSIGN(
      const std::uint64_t count,
      table.Count(Tier::kHot, *rows,
                  table.servers().execute() ? std::optional<std::uint64_t>(1) : std::nullopt));
  if (count == 0) return {};
  CB_TRY(CheckReadyForColdRows(table, policy));
  return table.local().RunMoveStep(
      {"archive_rows", policy.where, "archive " + policy.DescribeRows(), count},
      [&]() -> Result<std::uint64_t> {
        CB_ASSIGN(const sql::Size size, table.HotSize());
        CB_ASSIGN(const std::uint64_t moved, MoveRows(table, *rows, Tier::kCold));
        TierRecord record = table.records().Get(record_kinds::kMoved, "");
        record.rows += moved;
        const std::uint64_t bytes = static_cast<double>(size.bytes) * moved /
                                    std::max({size.rows, moved, std::uint64_t{1}});
        record.hot_bytes += bytes;
        CB_TRY(RecordReusableSpace(table, bytes));
        CB_TRY(table.records().Save(std::move(record)));
        return moved;
      });
}

// A partition may have been dropped by hand, or by the primary's expiry.
Status ForgetDroppedPartitions(TieredTable& table, const Partitions& partitions) {
  for (const std::string_view kind : {record_kinds::kMoved, record_kinds::kShrink}) {
    for (const TierRecord& record : table.records().OfKind(kind)) {
      if (!record.partition.empty() && partitions.Find(record.partition) == nullptr)
        CB_TRY(table.records().Remove(record));
    }
  }
  return {};
}

}  // namespace

Status RotateTieredTable(Servers& servers, const TablePolicy& policy) {
  CB_ASSIGN(const auto table, TieredTable::Open(servers, policy.name, /*to_change=*/true));
  CB_TRY(CheckHasNoArchive(servers.hot(), policy.name));
  if (!policy.cold.empty() || !policy.cold_values.empty())
    return Refuse(
        "a tiered table has no cold table to design; leave out the `cold_` keys and the --cold- "
        "flags");
  // A mistake in the policy is found before the table is changed.
  std::optional<Partitions> partitions;
  if (policy.where.empty()) {
    CB_ASSIGN(partitions, Partitions::Of(servers, table->definition(), policy.period));
  } else {
    CB_TRY(DueRows(*table, policy));
  }
  CB_TRY(MarkAsTiered(*table));
  CB_TRY(RenewViewsOfTieredTable(table->local(), table->definition()));
  // Moving a held row loses nothing, so only expiry stops for this.
  if (const Status held = CheckHeldPartitions(*table); !held)
    servers.observer().Note(held.error().message);
  CB_ASSIGN(const bool replica, servers.IsReplica());
  if (!partitions) {
    CB_TRY(ArchiveTieredRows(*table, policy));
    return replica ? Status() : ExpireTieredRows(*table, policy, nullptr);
  }
  CB_TRY(ForgetDroppedPartitions(*table, *partitions));
  CB_TRY(RetireTieredPeriods(*table, policy, *partitions));
  // An expiry that waits for confirmation must not keep the disk space from being freed.
  const Status expired = replica ? Status() : ExpireTieredRows(*table, policy, &*partitions);
  const Status shrunk = ShrinkPartitions(*table);
  return expired ? shrunk : expired;
}

}  // namespace coldbase::tiering
