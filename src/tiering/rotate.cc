#include "tiering/rotate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/plaintext.h"
#include "tiering/archived_table/row_sample.h"
#include "tiering/due.h"
#include "tiering/expiry.h"
#include "tiering/moves/archive.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/retire.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/replica/purge.h"
#include "tiering/servers/cluster_check.h"
#include "tiering/servers/disk_space.h"
#include "tiering/servers/removal_guard.h"
#include "tiering/tiered/former_tiering.h"
#include "tiering/tiered/rotation.h"

namespace coldbase::tiering {
namespace {

// Creating a partition takes some milliseconds with the table locked, so they are added in groups.
constexpr std::size_t kPartitionsPerLock = 12;
constexpr std::array kPerTableErrors{ErrorCode::kLockTimeout, ErrorCode::kUnsupported,
                                     ErrorCode::kConflict, ErrorCode::kAlreadyExists,
                                     ErrorCode::kCorrupt};

// Adds the partitions for the coming periods. The application's inserts fail without them, so this
// step must work even when a move cannot. It therefore does not use the cold server, the watermark,
// the ledger or the replicas.
Status AddFuturePartitions(Servers& servers, const TablePolicy& policy) {
  CB_TRY(servers.Use(policy.name.database));
  RunLock lock;
  if (servers.execute()) CB_TRY(lock.Take(servers, servers.hot(), policy.name));
  CB_ASSIGN(const sql::Table table, sql::Describe(servers.hot(), policy.name));
  // Only InnoDB tables are rotated. ArchivedTable::Open reports that error later.
  if (table.engine != "InnoDB") return {};
  CB_TRY(servers.CheckSoleWriter());
  CB_ASSIGN(const Partitions partitions, Partitions::Of(servers, table, policy.period));
  CB_ASSIGN(const auto missing, MissingPeriods(partitions.scheme, policy, servers.now()));

  std::size_t group = kPartitionsPerLock;
  if (const auto& catch_all = partitions.scheme.catch_all(); catch_all && !missing.empty()) {
    // Each split copies the catch-all partition's rows, so if it has any, it is split only once.
    CB_ASSIGN(const bool has_rows, HasRows(servers.hot(), table.name, catch_all->name));
    if (has_rows) group = missing.size();
  }
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const std::string& name = missing[i].name;
    const auto periods = std::span(missing).subspan(i, std::min(group, missing.size() - i));
    CB_TRY(servers.RunStep({"add_partition", name, "add partition " + name}, [&] {
      // Each partition is reported as a step, but the first step of a group adds the whole group.
      return i % group == 0 ? AddPartitions(servers, table.name, partitions, periods) : Status();
    }));
  }
  CrashPoint("added");
  return {};
}

Status PrepareToMove(ArchivedTable& archived, const TablePolicy& policy,
                     const std::string& time_column) {
  CB_TRY(CheckPlaintextAllowed(archived.servers(), policy.name));
  if (archived.servers().options().cold_is_replica) return PrepareToPurge(archived);
  // If the cold side is down, OpenCold gives a clearer error than the cluster check, so it comes
  // first.
  CB_TRY(archived.OpenCold());
  CB_TRY(CheckClusterIsSafe(archived.cold_server()));
  return PrepareArchive(archived, policy.cold, time_column);
}

Status RetireExpired(ArchivedTable& archived, const TablePolicy& policy) {
  Servers& servers = archived.servers();
  CB_ASSIGN(const Partitions partitions, Partitions::Of(archived, policy.period));
  CB_ASSIGN(DuePartitions due, DuePartitions::Of(archived, partitions, policy));
  if (servers.execute()) {
    std::erase_if(due.expired, [&](const Period& period) { return !partitions.Find(period.name); });
    // A table cannot lose its last partition.
    if (due.expired.size() == partitions.found.partitions.size()) due.expired.pop_back();
  }
  CB_TRY(CheckPartitionPurge(archived, policy, partitions, due.expired));
  if (!due.expired.empty()) CB_TRY(CheckClockBeforeMove(servers, policy));
  for (const Period& period : due.held) {
    servers.observer().Note(
        fmt::format("partition {} stays hot until it is released", period.name));
  }
  for (const Period& period : due.expired) {
    CB_TRY(servers.RunMoveStep(
        {"retire_partition", period.name, "retire partition " + period.name, period.size.rows},
        [&] {
          return servers.options().cold_is_replica
                     ? PurgePartition(archived, period.name)
                     : RetirePartition(archived, partitions.scheme, period);
        }));
  }
  return {};
}

Status RotatePartitions(ArchivedTable& archived, const TablePolicy& policy) {
  Servers& servers = archived.servers();
  CB_ASSIGN(const Partitions partitions, Partitions::Of(archived, policy.period));
  CB_ASSIGN(const DuePartitions due, DuePartitions::Of(archived, partitions, policy));
  CB_ASSIGN(const bool staged, sql::Exists(servers.hot(), archived.names().stage));
  // The space for dropping a partition is reserved first. That reveals a full disk before the move
  // has begun, and before the server would wait for space for its binary log.
  DiskReserve reserve = DiskReserve::ForTable(servers, policy.name);
  if (servers.execute() && (staged || !due.expired.empty())) CB_TRY(reserve.Hold());

  const std::string& time_column = partitions.scheme.scale().column();
  Status done = PrepareToMove(archived, policy, time_column);
  if (done) done = RetireExpired(archived, policy);
  // Release also drops a reserve that a killed run left behind. A failure is ignored, because the
  // next run releases the reserve again.
  if (servers.execute()) static_cast<void>(reserve.Release());
  return done ? Expire(archived, policy, time_column) : done;
}

Status ArchiveMovableRows(ArchivedTable& archived, const TablePolicy& policy,
                          const std::string& condition, const RowFilter& filter) {
  Servers& servers = archived.servers();
  CB_ASSIGN(const std::uint64_t rows, CountHotRows(archived, filter.MovableRows()));
  if (rows == 0) return {};
  CB_TRY(CheckClockBeforeMove(servers, policy));
  CB_TRY(CheckSpaceForBinaryLog(servers, policy.name));
  std::int64_t busy = 0;
  const auto archive = [&]() -> Result<std::int64_t> {
    const auto move = servers.options().cold_is_replica ? PurgeRows : ArchiveRows;
    CB_ASSIGN(const ArchiveResult done,
              move(archived, {.condition = condition, .expected_rows = rows}));
    busy = done.busy_rows;
    return done.rows;
  };
  CB_TRY(servers.RunMoveStep(
      {"archive_rows", policy.where, "archive " + policy.DescribeRows(), rows}, archive));
  if (busy > 0) {
    servers.observer().Note(FormatCount(busy, "row") +
                            " stayed hot, being in use; the next run takes them");
  }
  return {};
}

Status RotateRows(ArchivedTable& archived, const TablePolicy& policy) {
  Servers& servers = archived.servers();
  std::string time_column;
  if (!policy.time_column.empty()) {
    CB_ASSIGN(const TimeColumn column, TimeColumn::Of(archived, policy.time_column));
    time_column = column.name();
  }
  CB_ASSIGN(const std::string condition, DueRowsCondition(archived, policy));
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(archived, condition));
  CB_TRY(CheckArchivable(archived, filter));
  for (const std::string& parent : filter.parents) {
    servers.observer().Note(
        fmt::format("its foreign key to {} will neither check nor reach cold rows", parent));
  }
  CB_TRY(PrepareToMove(archived, policy, time_column));

  if (!filter.held.empty()) {
    CB_ASSIGN(const std::int64_t held, CountHotRows(archived, filter.held));
    if (held > 0)
      servers.observer().Note("a restore holds " + FormatCount(held, "row") +
                              " hot until released");
  }
  std::int64_t referenced = 0;
  if (!filter.referenced.empty()) {
    CB_ASSIGN(referenced, CountHotRows(archived, filter.wanted + " AND " + filter.referenced));
  }
  CB_TRY(CheckRowPurge(archived, policy, filter.MovableRows()));
  CB_TRY(ArchiveMovableRows(archived, policy, condition, filter));
  CB_TRY(Expire(archived, policy, time_column));
  if (referenced == 0) return {};
  return Refuse(
      fmt::format("rows of {} refer to {}, which must stay hot; archive those first, and run again",
                  Join(filter.children, " and "), FormatCount(referenced, "row")));
}

Status RotatePeriodTable(Servers& servers, const TablePolicy& policy, const PeriodTable& period) {
  CB_ASSIGN(const auto table, WholeTable::Open(servers, period.name, /*to_change=*/true));
  const std::string name = period.name.Shown();
  CB_ASSIGN(const auto holds, table->ledger().Holds());
  if (!holds.empty()) {
    servers.observer().Note(name + " stays hot until it is released");
    return {};
  }
  if (table->is_hot()) {
    CB_TRY(CheckHasNoFormerHold(servers.hot(), period.name));
    CB_TRY(CheckClockBeforeMove(servers, policy));
    CB_TRY(CheckPlaintextAllowed(servers, period.name));
    CB_ASSIGN(sql::Connection* const cold, servers.Cold());
    CB_TRY(CheckClusterIsSafe(*cold));
    CB_ASSIGN(const sql::Size size, sql::SizeOf(servers.hot(), period.name));
    CB_TRY(servers.RunMoveStep({"move_table", name, "move " + name + " to HBASE", size.rows},
                               [&] { return table->MoveOut(policy.cold.options); }));
  }
  CB_ASSIGN(const auto move, table->CompletedMove());
  if (!period.past_cold || !(move || table->is_hot())) return {};
  return servers.RunMoveStep({"drop_table", name, "drop " + name}, [&] { return table->Expire(); });
}

// An error that concerns only one table is reported, and the other tables go on. An error of the
// store or the server ends the run.
Status RotatePeriodTables(Servers& servers, const TablePolicy& policy) {
  CB_ASSIGN(auto periods, PeriodTablesOf(servers, policy));
  CB_TRY(WithholdUnconfirmedDrops(servers, policy, periods));
  for (const PeriodTable& period : periods) {
    if (!period.past_hot) break;
    Status done = RotatePeriodTable(servers, policy, period);
    if (done) continue;
    const auto is = [&](ErrorCode code) { return done.Is(code); };
    if (std::ranges::none_of(kPerTableErrors, is)) return done;
    servers.observer().Failed(done.error());
  }
  return {};
}

Status MoveAndExpire(Servers& servers, const TablePolicy& policy) {
  if (policy.tiered) return RotateTieredTable(servers, policy);
  CB_TRY(CheckColdOptions(policy.cold.options));
  if (policy.names_periods) return RotatePeriodTables(servers, policy);
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, policy.name, /*to_change=*/true));
  CB_TRY(CheckHasNoFormerHold(servers.hot(), policy.name));
  if (!servers.options().cold_is_replica) CB_TRY(CheckMayGetColdTable(servers, policy.name));
  CB_TRY(policy.where.empty() ? RotatePartitions(*archived, policy)
                              : RotateRows(*archived, policy));
  // The rows that were sampled before the moves may no longer be hot, so a new sample is taken.
  return RowSample::Record(*archived);
}

// If `outcome` shows a full disk, releases the space that was reserved for that case. Returns true
// if space was released.
bool ReleaseIfOutOfSpace(Servers& servers, DiskReserve& reserve, const Status& outcome) {
  if (!servers.execute() || !IsOutOfSpace(outcome) || !reserve.Release().value_or(false))
    return false;
  servers.observer().Note("the disk is full, so the space that coldbase_reserve held is used");
  return true;
}

}  // namespace

Status Rotate(Servers& servers, const TablePolicy& listed) {
  CB_ASSIGN(const TablePolicy policy, FitToTable(servers, listed));
  if (policy.tiered && servers.hot().is_mariadb()) {
    CB_ASSIGN(const bool replica, servers.IsReplica());
    if (replica) {
      servers.observer().Note(
          "the server is a replica or read_only, so it only moves rows, and leaves new partitions "
          "and expiry to its primary");
      return MoveAndExpire(servers, policy);
    }
  }
  // Archiving by condition only deletes rows, which does not shrink the table's file. It could not
  // give the reserved space back, so it does not use the reserve.
  if (!policy.names_periods && !policy.where.empty()) return MoveAndExpire(servers, policy);

  DiskReserve reserve = DiskReserve::ForDatabase(servers, policy.name.database);
  Status added = policy.names_periods ? Status() : AddFuturePartitions(servers, policy);
  // A failure to add partitions ends the run, except in two cases. If the split would have taken
  // too long (kInterrupted), the moves can still go ahead. If the disk is full, the moves are what
  // frees space.
  if (!added.Is(ErrorCode::kInterrupted) && !IsOutOfSpace(added)) CB_TRY(Status(added));
  CB_TRY(CheckInterrupt());
  bool released = ReleaseIfOutOfSpace(servers, reserve, added);

  Status moved = MoveAndExpire(servers, policy);
  if (ReleaseIfOutOfSpace(servers, reserve, moved)) {
    released = true;
    moved = MoveAndExpire(servers, policy);
  }
  if (IsOutOfSpace(added)) added = AddFuturePartitions(servers, policy);

  // If the reserve was released, it is held again even after a failure, so that other writers do
  // not use up that space. A run that succeeds also makes sure that the next run has a reserve.
  if (released || (servers.execute() && added && moved)) {
    if (const Status held = reserve.Hold(); !held) servers.observer().Note(held.error().message);
  }
  // Only one error can be returned, so if both parts failed, the first is reported here.
  if (!added && !moved) servers.observer().Failed(added.error());
  return moved ? added : moved;
}

}  // namespace coldbase::tiering
