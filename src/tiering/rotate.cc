#include "tiering/rotate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "tiering/due.h"
#include "tiering/expiry.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/plaintext.h"
#include "tiering/history/row_sample.h"
#include "tiering/moves/archive.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/retire.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/replica/shed.h"
#include "tiering/site/cluster_check.h"
#include "tiering/site/disk_space.h"

namespace coldbase::tiering {
namespace {

// Each takes some milliseconds to make, with the table locked.
constexpr std::size_t kPartitionsPerLock = 12;
constexpr std::array kOneTablesTroubles{ErrorCode::kLockTimeout, ErrorCode::kUnsupported,
                                        ErrorCode::kConflict, ErrorCode::kAlreadyExists,
                                        ErrorCode::kCorrupt};

// Inserts depend on these partitions, so this looks at nothing that only a move needs: not the cold
// server, the gate, the ledger or the replicas.
Status AddFuturePartitions(Site& site, const TablePolicy& policy) {
  CB_TRY(site.Use(policy.name.database));
  RunLock lock;
  if (site.execute()) CB_TRY(lock.Take(site, site.hot(), policy.name));
  CB_ASSIGN(const sql::Table table, sql::Describe(site.hot(), policy.name));
  // Only InnoDB tables are rotated. History::Open explains that.
  if (table.engine != "InnoDB") return {};
  CB_TRY(site.CheckSoleWriter());
  CB_ASSIGN(const Partitions partitions, Partitions::Of(site, table, policy.period));
  CB_ASSIGN(const auto missing, MissingPeriods(partitions.scheme, policy, site.now()));

  std::size_t group = kPartitionsPerLock;
  if (const auto& catch_all = partitions.scheme.catch_all(); catch_all && !missing.empty()) {
    // Its rows are copied each time that it is split.
    CB_ASSIGN(const bool has_rows, HasRows(site.hot(), table.name, catch_all->name));
    if (has_rows) group = missing.size();
  }
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const std::string& name = missing[i].name;
    const auto periods = std::span(missing).subspan(i, std::min(group, missing.size() - i));
    CB_TRY(site.Do({"add_partition", name, "add partition " + name}, [&] {
      return i % group == 0 ? AddPartitions(site, table.name, partitions, periods) : Status();
    }));
  }
  CrashPoint("added");
  return {};
}

Status PrepareToMove(History& history, const TablePolicy& policy, const std::string& time_column) {
  CB_TRY(CheckPlaintextAllowed(history.site(), policy.name));
  if (history.site().options().cold_is_replica) return PrepareToShed(history);
  // Opening comes first, since it explains an outage better.
  CB_TRY(history.OpenCold());
  CB_TRY(CheckClusterIsSafe(history.cold_server()));
  return Prepare(history, policy.cold, time_column);
}

Status RetireExpired(History& history, const TablePolicy& policy) {
  Site& site = history.site();
  CB_ASSIGN(const Partitions partitions, Partitions::Of(history, policy.period));
  CB_ASSIGN(DuePartitions due, DuePartitions::Of(history, partitions, policy));
  if (site.execute()) {
    std::erase_if(due.expired, [&](const Period& period) { return !partitions.Find(period.name); });
    // A table cannot lose its last partition.
    if (due.expired.size() == partitions.found.partitions.size()) due.expired.pop_back();
  }
  CB_TRY(CheckPartitionPurge(history, policy, partitions, due.expired));
  if (!due.expired.empty()) CB_TRY(CheckClockBeforeMove(site, policy));
  for (const Period& period : due.held) {
    site.observer().Note(fmt::format("partition {} stays hot until it is released", period.name));
  }
  for (const Period& period : due.expired) {
    CB_TRY(site.Move(
        {"retire_partition", period.name, "retire partition " + period.name, period.size.rows},
        [&] {
          return site.options().cold_is_replica
                     ? ShedPartition(history, period.name)
                     : RetirePartition(history, partitions.scheme, period);
        }));
  }
  return {};
}

Status RotatePartitions(History& history, const TablePolicy& policy) {
  Site& site = history.site();
  CB_ASSIGN(const Partitions partitions, Partitions::Of(history, policy.period));
  CB_ASSIGN(const DuePartitions due, DuePartitions::Of(history, partitions, policy));
  CB_ASSIGN(const bool staged, sql::Exists(site.hot(), history.names().stage));
  // The space for dropping a partition is reserved first. That reveals a full disk before the move
  // has begun, and before the server would wait for space for its binary log.
  DiskReserve reserve = DiskReserve::ForTable(site, policy.name);
  if (site.execute() && (staged || !due.expired.empty())) CB_TRY(reserve.Hold());

  const std::string& time_column = partitions.scheme.scale().column();
  Status done = PrepareToMove(history, policy, time_column);
  if (done) done = RetireExpired(history, policy);
  // This also drops a reserve that a killed run has left. If it fails, the next run does that.
  if (site.execute()) static_cast<void>(reserve.Release());
  return done ? Expire(history, policy, time_column) : done;
}

Status ArchiveFreeRows(History& history, const TablePolicy& policy, const std::string& condition,
                       const RowFilter& filter) {
  Site& site = history.site();
  CB_ASSIGN(const std::uint64_t rows, CountHotRows(history, filter.Free()));
  if (rows == 0) return {};
  CB_TRY(CheckClockBeforeMove(site, policy));
  CB_TRY(CheckSpaceForBinaryLog(site, policy.name));
  std::int64_t busy = 0;
  const auto archive = [&]() -> Result<std::int64_t> {
    const auto move = site.options().cold_is_replica ? ShedRows : ArchiveRows;
    CB_ASSIGN(const Archived done, move(history, {.condition = condition, .expected_rows = rows}));
    busy = done.busy_rows;
    return done.rows;
  };
  CB_TRY(site.Move({"archive_rows", policy.where, "archive the rows where " + policy.where, rows},
                   archive));
  if (busy > 0) {
    site.observer().Note(Counted(busy, "row") +
                         " stayed hot, being in use; the next run takes them");
  }
  return {};
}

Status RotateRows(History& history, const TablePolicy& policy) {
  Site& site = history.site();
  std::string time_column;
  if (!policy.time_column.empty()) {
    CB_ASSIGN(const sql::Column* column, history.hot().Require(policy.time_column));
    CB_TRY(StampAt(history, *column, site.now()));
    time_column = column->name;
  }
  CB_ASSIGN(const std::string condition, DueRows(history, policy));
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(history, condition));
  CB_TRY(CheckArchivable(history, filter));
  for (const std::string& parent : filter.parents) {
    site.observer().Note(
        fmt::format("its foreign key to {} will neither check nor reach cold rows", parent));
  }
  CB_TRY(PrepareToMove(history, policy, time_column));

  if (!filter.held.empty()) {
    CB_ASSIGN(const std::int64_t held, CountHotRows(history, filter.held));
    if (held > 0)
      site.observer().Note("a restore holds " + Counted(held, "row") + " hot until released");
  }
  std::int64_t referenced = 0;
  if (!filter.referenced.empty()) {
    CB_ASSIGN(referenced, CountHotRows(history, filter.wanted + " AND " + filter.referenced));
  }
  CB_TRY(CheckRowPurge(history, policy, filter.Free()));
  CB_TRY(ArchiveFreeRows(history, policy, condition, filter));
  CB_TRY(Expire(history, policy, time_column));
  if (referenced == 0) return {};
  return Refuse(
      fmt::format("rows of {} refer to {}, which must stay hot; archive those first, and run again",
                  Join(filter.children, " and "), Counted(referenced, "row")));
}

Status RotateTable(Site& site, const TablePolicy& policy, const PeriodTable& period) {
  CB_ASSIGN(const auto table, WholeTable::Open(site, period.name, true));
  const std::string name = period.name.Shown();
  CB_ASSIGN(const auto holds, table->ledger().Holds());
  if (!holds.empty()) {
    site.observer().Note(name + " stays hot until it is released");
    return {};
  }
  if (table->is_hot()) {
    CB_TRY(CheckClockBeforeMove(site, policy));
    CB_TRY(CheckPlaintextAllowed(site, period.name));
    CB_ASSIGN(sql::Connection* const cold, site.Cold());
    CB_TRY(CheckClusterIsSafe(*cold));
    CB_ASSIGN(const sql::Size size, sql::SizeOf(site.hot(), period.name));
    CB_TRY(site.Move({"move_table", name, "move " + name + " to HBASE", size.rows},
                     [&] { return table->MoveOut(policy.cold.options); }));
  }
  CB_ASSIGN(const auto move, table->Move());
  if (!period.past_cold || !(move || table->is_hot())) return {};
  return site.Move({"drop_table", name, "drop " + name}, [&] { return table->Expire(); });
}

// One table's trouble does not hold up the others, unless it is the store's or the server's.
Status RotateTables(Site& site, const TablePolicy& policy) {
  CB_ASSIGN(auto periods, PeriodTablesOf(site, policy));
  CB_TRY(WithholdUnconfirmedDrops(site, policy, periods));
  for (const PeriodTable& period : periods) {
    if (!period.past_hot) break;
    Status done = RotateTable(site, policy, period);
    if (done) continue;
    const auto is = [&](ErrorCode code) { return done.Is(code); };
    if (std::ranges::none_of(kOneTablesTroubles, is)) return done;
    site.observer().Failed(done.error());
  }
  return {};
}

Status MoveAndExpire(Site& site, const TablePolicy& policy) {
  CB_TRY(CheckColdOptions(policy.cold.options));
  if (policy.names_periods) return RotateTables(site, policy);
  CB_ASSIGN(const auto history, History::Open(site, policy.name, true));
  CB_TRY(policy.where.empty() ? RotatePartitions(*history, policy) : RotateRows(*history, policy));
  // The rows that were sampled before the moves may have left with them.
  return RowSample::Record(*history);
}

// If `outcome` shows a full disk, releases the space that was kept for that. True if there was any.
bool ReleaseIfOutOfSpace(Site& site, DiskReserve& reserve, const Status& outcome) {
  if (!site.execute() || !IsOutOfSpace(outcome) || !reserve.Release().value_or(false)) return false;
  site.observer().Note("the disk is full, so the space that coldbase_reserve held is used");
  return true;
}

}  // namespace

Status Rotate(Site& site, const TablePolicy& policy) {
  // Deleting rows does not shrink a table's file, so no reserve is spent on it.
  if (!policy.names_periods && !policy.where.empty()) return MoveAndExpire(site, policy);

  DiskReserve reserve = DiskReserve::ForDatabase(site, policy.name.database);
  Status added = policy.names_periods ? Status() : AddFuturePartitions(site, policy);
  // The moves go on after a split that would take too long, and on a full disk, which they free.
  if (!added.Is(ErrorCode::kInterrupted) && !IsOutOfSpace(added)) CB_TRY(Status(added));
  CB_TRY(CheckInterrupt());
  bool released = ReleaseIfOutOfSpace(site, reserve, added);

  Status moved = MoveAndExpire(site, policy);
  if (ReleaseIfOutOfSpace(site, reserve, moved)) {
    released = true;
    moved = MoveAndExpire(site, policy);
  }
  if (IsOutOfSpace(added)) added = AddFuturePartitions(site, policy);

  // Released space is taken back even after a failure, before other writers use it up.
  if (released || (site.execute() && added && moved)) {
    if (const Status held = reserve.Hold(); !held) site.observer().Note(held.error().message);
  }
  if (!added && !moved) site.observer().Failed(added.error());
  return moved ? added : moved;
}

}  // namespace coldbase::tiering
