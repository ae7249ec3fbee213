#include "tiering/status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "tiering/dry_run.h"
#include "tiering/due.h"
#include "tiering/health.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/servers/cluster_check.h"
#include "tiering/servers/disk_space.h"
#include "tiering/tiered/due_rows.h"
#include "tiering/tiered/expire.h"
#include "tiering/tiered/former_tiering.h"
#include "tiering/tiered/mark.h"
#include "tiering/tiered/renamed_table.h"
#include "tiering/tiered/shrink.h"

namespace coldbase::tiering {
namespace {

constexpr std::int64_t kMaxWaitingSeconds = 2 * kDay;

std::string DescribePeriods(const std::vector<Period>& periods) {
  if (periods.size() <= 2) return Join(periods, " and ", &Period::name);
  return fmt::format("{} to {}", periods.front().name, periods.back().name);
}

void AddProblem(const Status& check, TableStatus& status) {
  if (!check) status.problems.push_back(check.error().message);
}

PeriodStatus DatedStatus(const Scheme& scheme, const Period& period, std::string state) {
  return {
      period.name,      std::move(state), scheme.ToCivil(period.start), scheme.ToCivil(period.end),
      period.size.rows, period.size.bytes};
}

void AddHotPeriods(Servers& servers, const Scheme& scheme, const DuePartitions& due,
                   TableStatus& status) {
  if (!due.missing.empty())
    status.overdue.push_back(DescribePeriods(due.missing) + " should have been added");
  if (!due.expired.empty())
    status.overdue.push_back(DescribePeriods(due.expired) + " should have retired");
  const Time now = scheme.FromCivil(servers.now());
  Time covered = now;
  for (const Period& period : scheme.periods()) {
    const auto among = [&](const auto& some) {
      return std::ranges::count(some, period.name, &Period::name) > 0;
    };
    const char* state = among(due.expired)   ? "due"
                        : among(due.held)    ? "held"
                        : period.start > now ? "future"
                                             : "hot";
    status.periods.push_back(DatedStatus(scheme, period, state));
    if (!scheme.is_list() || period.start <= covered) covered = std::max(covered, period.end);
  }
  status.headroom_seconds = covered - now;
  if (const auto& rest = scheme.catch_all()) {
    status.periods.push_back({.name = rest->name,
                              .state = "catch-all",
                              .rows = rest->size.rows,
                              .bytes = rest->size.bytes});
  }
}

// Returns the size of the staging table, or zeros if there is none. The server's estimate can be
// zero for a table that was just exchanged, and a full count is too slow for monitoring. So rows
// are counted up to a limit, and the estimate is used above it.
Result<sql::Size> StagedSize(ArchivedTable& archived) {
  constexpr std::uint64_t kMaxCountedRows = 100'000;
  sql::Connection& hot = archived.servers().hot();
  const sql::TableName& stage = archived.names().stage;
  const auto counted = hot.Number(fmt::format(
      "SELECT COUNT(*) FROM (SELECT 1 FROM {} LIMIT {}) AS head", stage.Quoted(), kMaxCountedRows));
  if (counted.Is(ErrorCode::kNoSuchTable)) return sql::Size();
  if (!counted) return Fail(counted.error());
  CB_ASSIGN(sql::Size size, sql::SizeOf(hot, stage));
  const auto rows = static_cast<std::uint64_t>(*counted);
  size.rows = rows < kMaxCountedRows ? rows : std::max(rows, size.rows);
  return size;
}

// Returns a period for each partition that has moved, and one for all rows that were archived by a
// condition.
Result<std::vector<PeriodStatus>> ColdPeriods(ArchivedTable& archived, const Scheme* scheme) {
  CB_ASSIGN(const auto entries,
            archived.ledger().Select("partition_name <> '' AND kind IN ('partition', 'rows') AND "
                                     "(cold_rows > 0 OR state = 'open')"));
  std::vector<PeriodStatus> periods;
  for (const LedgerEntry& entry : entries) {
    const std::string state = entry.state == states::kOpen ? "moving" : "cold";
    if (periods.empty() || periods.back().name != entry.partition ||
        periods.back().state != state) {
      std::optional<Period> period =
          scheme ? scheme->Read(entry.partition, entry.bound) : std::nullopt;
      if (period && !scheme->is_list() && scheme->length()) {
        period->start = scheme->FromCivil(scheme->ToCivil(period->end), *scheme->length() * -1);
      }
      periods.push_back(period ? DatedStatus(*scheme, *period, state)
                               : PeriodStatus{entry.partition, state});
    }
    if (entry.state == states::kOpen && entry.kind == kinds::kPartition) {
      CB_ASSIGN(const sql::Size staged, StagedSize(archived));
      periods.back().rows += staged.rows;
      periods.back().bytes += staged.bytes;
    } else {
      periods.back().rows += entry.cold.rows;
    }
  }
  CB_ASSIGN(const std::uint64_t unpartitioned,
            archived.ledger().Total("SUM(cold_rows)", "partition_name = ''"));
  if (unpartitioned > 0)
    periods.push_back({.name = "archived rows", .state = "cold", .rows = unpartitioned});
  return periods;
}

Status AddLedger(ArchivedTable& archived, const Scheme* scheme, TableStatus& status) {
  const Ledger ledger = archived.ledger();
  CB_ASSIGN(const auto cold, ColdPeriods(archived, scheme));
  status.periods.insert(status.periods.begin(), cold.begin(), cold.end());
  const auto time = [](const PeriodStatus& period) {
    return period.end.value_or(period.state == "cold" ? INT64_MIN : INT64_MAX);
  };
  std::ranges::stable_sort(status.periods, {}, time);
  CB_ASSIGN(status.cold_rows, ledger.Total("SUM(cold_rows)"));
  CB_ASSIGN(const auto holds, ledger.Holds());
  for (const LedgerEntry& hold : holds) status.holds.push_back(hold.partition + hold.subject);

  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  CB_ASSIGN(const bool run_active,
            RunLock::IsTaken(archived.servers().hot(), archived.names().hot));
  if ((!unfinished.empty() || archived.watermark().hides_marked_rows()) && !run_active) {
    status.overdue.emplace_back("a move was cut short");
  }
  return {};
}

// Gives each cold period its share of the cold rows' size.
void ShareOutColdBytes(TableStatus& status, std::uint64_t total_rows) {
  for (PeriodStatus& period : status.periods) {
    if (period.state != "cold") continue;
    period.bytes = static_cast<double>(status.cold_bytes) * period.rows /
                   std::max<std::uint64_t>(total_rows, 1);
  }
}

Status AddColdSide(ArchivedTable& archived, TableStatus& status) {
  if (!archived.has_watermark() || archived.servers().options().cold_is_replica) return {};
  CB_TRY(archived.OpenCold());
  if (!archived.has_cold()) return {};
  CB_ASSIGN(const sql::Size size, sql::SizeOf(archived.cold_server(), archived.names().cold));
  CB_ASSIGN(const std::int64_t was,
            archived.ledger().Total("ROUND(SUM(hot_bytes * (cold_rows / moved_rows)))",
                                    "moved_rows > 0"));
  status.cold_bytes = size.bytes;
  status.saved_bytes = was - size.bytes;
  ShareOutColdBytes(status, status.cold_rows);
  // If the store already has a problem, each read of cold rows could wait for a timeout too, so the
  // check is skipped.
  if (status.problems.empty()) AddProblem(CheckColdRows(archived), status);
  // A run replaces the views one at a time, so a broken view is no problem while a run is active.
  const Status views = CheckViews(archived);
  CB_ASSIGN(const bool run_active,
            RunLock::IsTaken(archived.servers().hot(), archived.names().hot));
  if (!run_active) AddProblem(views, status);
  return {};
}

// For a policy with `where`.
Status AddWaitingRows(ArchivedTable& archived, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const std::string condition, DueRowsCondition(archived, policy));
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(archived, condition));
  CB_ASSIGN(status.waiting_rows, CountHotRows(archived, filter.MovableRows()));
  status.periods.push_back(
      {.name = "other rows", .state = "hot", .rows = status.hot_rows, .bytes = status.hot_bytes});
  CB_TRY(AddLedger(archived, nullptr, status));
  // New rows meet the condition all the time, so waiting rows are normal. They are overdue only if
  // nothing has been archived for two days.
  CB_ASSIGN(const bool recent,
            archived.ledger().Total(
                "COUNT(*) > 0", "kind = 'rows' AND begun_utc > UTC_TIMESTAMP() - INTERVAL 2 DAY"));
  // A purge writes no ledger entry, so with a history replica the time of the last run is unknown.
  if (status.waiting_rows == 0U || recent || policy.on_replica) return {};
  sql::Connection& hot = archived.servers().hot();
  CB_ASSIGN(const bool has_records, hot.is_mariadb() && !archived.has_watermark()
                                        ? HasTierRecords(hot)
                                        : Result<bool>(false));
  CB_ASSIGN(const bool untiered, has_records ? WasUntiered(hot, policy.name) : Result<bool>(false));
  status.overdue.emplace_back(untiered ? "the table was untiered, but is still in the policy"
                                       : "rows are waiting, and none has moved for two days");
  return {};
}

Status FillForArchivedTable(Servers& servers, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, policy.name, /*to_change=*/false));
  CB_ASSIGN(const sql::Size size, sql::SizeOf(servers.hot(), policy.name));
  status.hot_rows = size.rows;
  status.hot_bytes = size.bytes;
  std::string time_column = policy.time_column;
  if (policy.where.empty()) {
    CB_ASSIGN(const Partitions partitions, Partitions::Of(*archived, policy.period));
    time_column = partitions.scheme.scale().column();
    CB_ASSIGN(const DuePartitions due, DuePartitions::Of(*archived, partitions, policy));
    AddHotPeriods(servers, partitions.scheme, due, status);
    CB_TRY(AddLedger(*archived, &partitions.scheme, status));
  } else {
    CB_TRY(AddWaitingRows(*archived, policy, status));
  }
  CB_ASSIGN(const DueExpiry expiry, DueExpiry::Of(*archived, policy, time_column));
  if (!expiry.batches.empty())
    status.overdue.push_back("cold rows from before " + ShowTime(expiry.cutoff) +
                             " should have been deleted");
  return AddColdSide(*archived, status);
}

// The application may change an old row at any time, which makes the row hot until the next run. So
// hot rows in a retired partition are only waiting, and not overdue.
Status AddTieredPeriods(TieredTable& table, const Scheme& scheme, const TablePolicy& policy,
                        TableStatus& status) {
  CB_ASSIGN(const auto periods, OldPeriods(table, scheme, policy));
  DuePartitions due;
  CB_ASSIGN(due.missing, MissingPeriods(scheme, policy, table.servers().now()));
  for (const OldPeriod& old : periods) {
    if (!old.retired) (old.rows ? due.expired : due.held).push_back(old.period);
  }
  AddHotPeriods(table.servers(), scheme, due, status);
  status.waiting_rows = 0;
  for (std::size_t i = 0; i < periods.size(); ++i) {
    *status.waiting_rows += periods[i].hot_rows;
    if (!periods[i].retired) continue;
    status.periods[i].state = "cold";
    status.periods[i].figure = RowFigure::kAtRetirement;
    status.periods[i].rows = table.records().Get(record_kinds::kMoved, periods[i].period.name).rows;
  }
  for (const TierRecord& record : table.records().OfKind(record_kinds::kShrink)) {
    if (record.age_seconds < kMaxWaitingSeconds) continue;
    status.overdue.push_back(record.partition +
                             " should have been shrunk; the rotation says why not");
  }
  return {};
}

Status AddWaitingTieredRows(TieredTable& table, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto rows, DueRows(table, policy));
  CB_ASSIGN(status.waiting_rows, rows ? table.Count(Tier::kHot, *rows) : Result<std::uint64_t>(0));
  status.periods.push_back(
      {.name = "other rows", .state = "hot", .rows = status.hot_rows, .bytes = status.hot_bytes});
  const TierRecord moved = table.records().Get(record_kinds::kMoved, "");
  if (table.tiered() && status.waiting_rows > 0U &&
      (moved.id == 0 || moved.age_seconds >= kMaxWaitingSeconds)) {
    status.overdue.emplace_back(moved.id == 0
                                    ? "rows are waiting, and none has moved yet"
                                    : "rows are waiting, and none has moved for two days");
  }
  return {};
}

// A period shows the rows that moved when it retired. Some of those may have been deleted since, so
// the rest of the cold rows is only a lower limit for those that moved in other ways.
Status AddColdPart(TieredTable& table, TableStatus& status) {
  status.cold_rows = table.status().cold_rows;
  status.cold_bytes = table.status().cold_bytes.value_or(0);
  std::uint64_t in_periods = 0;
  for (const PeriodStatus& period : status.periods)
    in_periods += period.state == "cold" ? period.rows : 0;
  if (in_periods < status.cold_rows) {
    status.periods.insert(status.periods.begin(),
                          {.name = "archived rows",
                           .state = "cold",
                           .rows = status.cold_rows - in_periods,
                           .figure = in_periods > 0 ? RowFigure::kAtLeast : RowFigure::kCurrent});
  }
  ShareOutColdBytes(status, std::max(in_periods, status.cold_rows));
  sql::Size moved;
  for (const TierRecord& record : table.records().OfKind(record_kinds::kMoved)) {
    moved.rows += record.rows;
    moved.bytes += record.hot_bytes;
  }
  if (moved.rows == 0) return {};
  CB_ASSIGN(const std::uint64_t unfreed, ReusableSpace(table));
  const double still_cold = static_cast<double>(status.cold_rows) / moved.rows;
  const std::uint64_t reusable = std::min(unfreed, moved.bytes);
  status.reusable_bytes = std::min<std::uint64_t>(reusable * still_cold, status.hot_bytes);
  status.saved_bytes = (moved.bytes - reusable) * still_cold - status.cold_bytes;
  if (reusable > 0) status.saved_bytes = std::max<std::int64_t>(status.saved_bytes, 0);
  return {};
}

Status FillForTieredTable(Servers& servers, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto table, TieredTable::Open(servers, policy.name, /*to_change=*/false));
  CB_TRY(CheckHasNoArchive(servers.hot(), policy.name));
  if (!table->tiered()) status.overdue.emplace_back("the table should have been tiered");
  CB_ASSIGN(const sql::Size size, table->HotSize());
  status.hot_rows = size.rows;
  status.hot_bytes = size.bytes;
  std::optional<Partitions> partitions;
  if (policy.where.empty()) {
    CB_ASSIGN(partitions, Partitions::Of(servers, table->definition(), policy.period));
    CB_TRY(AddTieredPeriods(*table, partitions->scheme, policy, status));
  } else {
    CB_TRY(AddWaitingTieredRows(*table, policy, status));
  }
  CB_TRY(AddColdPart(*table, status));
  for (const TierRecord& hold : table->records().OfKind(record_kinds::kHold))
    status.holds.push_back(hold.partition + hold.subject);

  // If the store already has a problem, each read of cold rows could wait for a timeout too.
  if (!status.problems.empty()) return {};
  AddProblem(CheckColdRowsReadable(*table), status);
  if (!status.problems.empty()) return {};
  // A run replaces the views one at a time, so a broken view is no problem while a run is active.
  const Status views = CheckViewsOfTieredTable(servers, policy.name);
  CB_ASSIGN(const bool run_active, RunLock::IsTaken(servers.hot(), policy.name));
  if (!run_active) AddProblem(views, status);
  CB_ASSIGN(const auto expired,
            ExpiredRows::Of(*table, policy, partitions ? &partitions->scheme : nullptr));
  if (!expired) return {};
  CB_ASSIGN(const std::uint64_t found, table->Count(Tier::kBoth, expired->rows, 1));
  if (found > 0)
    status.overdue.push_back("rows from before " + ShowTime(expired->cutoff) +
                             " should have been deleted");
  return {};
}

Status FillForTables(Servers& servers, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto periods, PeriodTablesOf(servers, policy));
  for (const PeriodTable& period : periods) {
    CB_ASSIGN(const auto table, WholeTable::Open(servers, period.name, /*to_change=*/false));
    CB_ASSIGN(const sql::Size size, sql::SizeOf(servers.hot(), period.name));
    CB_ASSIGN(const auto holds, table->ledger().Holds());
    CB_ASSIGN(const auto move, table->CompletedMove());
    const std::string& name = period.name.table;
    const char* state = table->is_cold()               ? "cold"
                        : !holds.empty()               ? "held"
                        : period.past_hot              ? "due"
                        : period.start > servers.now() ? "future"
                                                       : "hot";
    status.periods.push_back({name, state, period.start, period.end, size.rows, size.bytes});
    (table->is_cold() ? status.cold_rows : status.hot_rows) += size.rows;
    (table->is_cold() ? status.cold_bytes : status.hot_bytes) += size.bytes;
    if (move) status.saved_bytes += move->hot_bytes - size.bytes;
    if (move && status.problems.empty())
      AddProblem(CheckNoRowsMissing(period.name, servers.hot(), period.name, move->cold.rows),
                 status);
    if (!holds.empty()) status.holds.push_back(name);
    if (status.periods.back().state == "due") status.overdue.push_back(name + " should have moved");
    if (move && period.past_cold) status.overdue.push_back(name + " should have been dropped");
  }
  status.headroom_seconds = std::max<Time>(periods.back().end - servers.now(), 0);
  return {};
}

// Checks that the store works, by writing a row. The command must not write to a history replica,
// so there it reads a row instead.
Status CheckStore(Servers& servers, const TablePolicy& policy) {
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  if (!servers.options().cold_is_replica) {
    // Tiering is local, so it works on a replica too.
    CB_ASSIGN(Servers* const writer, policy.tiered ? servers.Local() : &servers);
    CB_TRY(CheckStoreWritable(*writer, policy.name.database));
    return CheckClusterIsSafe(*cold);
  }
  CB_TRY(CheckNoStoreProblem(*cold));
  const Result<bool> read = cold->HasRows("SELECT 1 FROM " + policy.name.Quoted());
  // A missing table is no problem of the store. The dry run reports it for that table alone.
  if (read || read.Is(ErrorCode::kNoSuchTable)) return {};
  return WithContext("the history replica", read.error());
}

// Each rotation of partitions or whole tables ends by reserving the space that lets the next one
// start on a full disk. If the reserve is gone, the disk was too full for that.
Status AddMissingReserve(Servers& servers, const TablePolicy& policy, TableStatus& status) {
  const bool has_rotated = status.cold_rows > 0 || policy.on_replica;
  if (!policy.where.empty() || policy.tiered || !has_rotated) return {};
  const sql::TableName reserve = DiskReserve::ForDatabase(servers, policy.name.database).name();
  CB_ASSIGN(const bool held, sql::Exists(servers.hot(), reserve));
  CB_ASSIGN(const bool run_active, RunLock::IsTaken(servers.hot(), policy.name));
  if (held || run_active) return {};
  status.overdue.push_back(reserve.Shown() +
                           " should hold disk space, without which no rotation can start on a full "
                           "disk; free 2 MB if need be, and run the rotation");
  return {};
}

Status CheckNextRotation(Servers& servers, DryRun& dry_run, const TablePolicy& policy) {
  const Result<int> planned = dry_run.Plan(servers, policy);
  if (planned) return {};
  // A dry run can fail merely because a real run is changing the tables.
  CB_ASSIGN(const bool run_active, RunLock::IsTaken(servers.hot(), policy.name));
  return run_active ? Status() : WithContext("the next rotation cannot run", planned.error());
}

}  // namespace

Result<std::vector<TableStatus>> StatusOf(ServerOptions options, std::vector<TablePolicy> tables) {
  options.execute = false;
  DryRun dry_run;
  CB_ASSIGN(const auto servers, Servers::Open(std::move(options), dry_run));
  std::map<bool, Status> store;  // For tiered tables, and for the others.
  std::vector<TableStatus> found;
  for (TablePolicy& policy : tables) {
    if (!policy.names_periods) {
      CB_ASSIGN(policy.name, servers->Resolve(policy.name));
    }
    TableStatus& status = found.emplace_back(TableStatus{.name = policy.name.Shown()});
    const Result<TablePolicy> fitted = FitToTable(*servers, policy);
    if (!fitted) {
      status.error = WithNewName(servers->hot(), policy.name, fitted.error());
      continue;
    }
    policy = *fitted;
    if (!store.contains(policy.tiered)) store[policy.tiered] = CheckStore(*servers, policy);
    AddProblem(store[policy.tiered], status);
    const Status filled = policy.names_periods ? FillForTables(*servers, policy, status)
                          : policy.tiered      ? FillForTieredTable(*servers, policy, status)
                                               : FillForArchivedTable(*servers, policy, status);
    if (!filled) status.error = WithNewName(servers->hot(), policy.name, filled.error());
    if (filled) AddProblem(AddMissingReserve(*servers, policy, status), status);
    if (filled && store[policy.tiered])
      AddProblem(CheckNextRotation(*servers, dry_run, policy), status);
  }
  CB_TRY(servers->zone_status());
  return found;
}

}  // namespace coldbase::tiering
