#include "tiering/status.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/due.h"
#include "tiering/health.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/whole_table.h"
#include "tiering/rehearsal.h"
#include "tiering/site/cluster_check.h"
#include "tiering/site/disk_space.h"

namespace coldbase::tiering {
namespace {

std::string Some(const std::vector<Period>& periods) {
  if (periods.size() <= 2) return Join(periods, " and ", &Period::name);
  return fmt::format("{} to {}", periods.front().name, periods.back().name);
}

void AddProblem(const Status& check, TableStatus& status) {
  if (!check) status.problems.push_back(check.error().message);
}

PeriodStatus Dated(const Scheme& scheme, const Period& period, std::string state) {
  return {
      period.name,      std::move(state), scheme.ToCivil(period.start), scheme.ToCivil(period.end),
      period.size.rows, period.size.bytes};
}

Status AddHotPeriods(History& history, const Partitions& partitions, const TablePolicy& policy,
                     TableStatus& status) {
  const Scheme& scheme = partitions.scheme;
  CB_ASSIGN(const DuePartitions due, DuePartitions::Of(history, partitions, policy));
  if (!due.missing.empty()) status.overdue.push_back(Some(due.missing) + " should have been added");
  if (!due.expired.empty()) status.overdue.push_back(Some(due.expired) + " should have retired");
  const Time now = scheme.FromCivil(history.site().now());
  Time covered = now;
  for (const Period& period : scheme.periods()) {
    const auto among = [&](const auto& some) {
      return std::ranges::count(some, period.name, &Period::name) > 0;
    };
    const char* state = among(due.expired)   ? "due"
                        : among(due.held)    ? "held"
                        : period.start > now ? "future"
                                             : "hot";
    status.periods.push_back(Dated(scheme, period, state));
    if (!scheme.is_list() || period.start <= covered) covered = std::max(covered, period.end);
  }
  status.headroom_seconds = covered - now;
  if (const auto& rest = scheme.catch_all()) {
    status.periods.push_back({.name = rest->name,
                              .state = "catch-all",
                              .rows = rest->size.rows,
                              .bytes = rest->size.bytes});
  }
  return {};
}

// One for each partition, and one for all rows that came by a condition.
Result<std::vector<PeriodStatus>> ColdPeriods(History& history, const Scheme* scheme) {
  CB_ASSIGN(const auto entries,
            history.ledger().Select("partition_name <> '' AND kind IN ('partition', 'rows') AND "
                                    "(cold_rows > 0 OR state = 'open')"));
  std::vector<PeriodStatus> periods;
  for (const Entry& entry : entries) {
    const std::string state = entry.state == states::kOpen ? "moving" : "cold";
    if (periods.empty() || periods.back().name != entry.partition ||
        periods.back().state != state) {
      std::optional<Period> period =
          scheme ? scheme->Read(entry.partition, entry.bound) : std::nullopt;
      if (period && !scheme->is_list() && scheme->length()) {
        period->start = scheme->FromCivil(scheme->ToCivil(period->end), *scheme->length() * -1);
      }
      periods.push_back(period ? Dated(*scheme, *period, state)
                               : PeriodStatus{entry.partition, state});
    }
    periods.back().rows += entry.cold.rows;
  }
  CB_ASSIGN(const std::uint64_t loose,
            history.ledger().Total("SUM(cold_rows)", "partition_name = ''"));
  if (loose > 0) periods.push_back({.name = "archived rows", .state = "cold", .rows = loose});
  return periods;
}

Status AddLedger(History& history, const Scheme* scheme, TableStatus& status) {
  const Ledger ledger = history.ledger();
  CB_ASSIGN(const auto cold, ColdPeriods(history, scheme));
  status.periods.insert(status.periods.begin(), cold.begin(), cold.end());
  const auto time = [](const PeriodStatus& period) {
    return period.end.value_or(period.state == "cold" ? INT64_MIN : INT64_MAX);
  };
  std::ranges::stable_sort(status.periods, {}, time);
  CB_ASSIGN(status.cold_rows, ledger.Total("SUM(cold_rows)"));
  CB_ASSIGN(const auto holds, ledger.Holds());
  for (const Entry& hold : holds) status.holds.push_back(hold.partition + hold.subject);

  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  CB_ASSIGN(const bool at_work, RunLock::IsTaken(history.site().hot(), history.names().hot));
  if ((!unfinished.empty() || history.gate().first_batch == 0) && !at_work) {
    status.overdue.emplace_back("a move was cut short");
  }
  return {};
}

Status AddColdSide(History& history, TableStatus& status) {
  if (!history.begun() || history.site().options().cold_is_replica) return {};
  CB_TRY(history.OpenCold());
  if (!history.has_cold()) return {};
  CB_ASSIGN(const sql::Size size, sql::SizeOf(history.cold_server(), history.names().cold));
  CB_ASSIGN(
      const std::int64_t was,
      history.ledger().Total("ROUND(SUM(hot_bytes * (cold_rows / moved_rows)))", "moved_rows > 0"));
  status.cold_bytes = size.bytes;
  status.saved_bytes = was - size.bytes;
  for (PeriodStatus& period : status.periods) {
    if (period.state != "cold") continue;
    period.bytes = static_cast<double>(size.bytes) * period.rows /
                   std::max<std::uint64_t>(status.cold_rows, 1);
  }
  // Whatever stops the store from taking a row may make each read wait for its timeout too.
  if (status.problems.empty()) AddProblem(CheckColdRows(history), status);
  // A run replaces the views one at a time.
  const Status views = CheckViews(history);
  CB_ASSIGN(const bool at_work, RunLock::IsTaken(history.site().hot(), history.names().hot));
  if (!at_work) AddProblem(views, status);
  return {};
}

// For a policy with `where`.
Status AddWaitingRows(History& history, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const std::string condition, DueRows(history, policy));
  CB_ASSIGN(const RowFilter filter, RowFilter::Of(history, condition));
  CB_ASSIGN(status.waiting_rows, CountHotRows(history, filter.Free()));
  status.periods.push_back(
      {.name = "other rows", .state = "hot", .rows = status.hot_rows, .bytes = status.hot_bytes});
  CB_TRY(AddLedger(history, nullptr, status));
  // Some rows are always waiting, so only a run that has not come for long is late.
  CB_ASSIGN(const bool recent,
            history.ledger().Total(
                "COUNT(*) > 0", "kind = 'rows' AND begun_utc > UTC_TIMESTAMP() - INTERVAL 2 DAY"));
  // With a history replica no run is recorded.
  if (status.waiting_rows > 0 && !recent && !policy.on_replica)
    status.overdue.emplace_back("rows are waiting, and none has moved for two days");
  return {};
}

Status FillForHistory(Site& site, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto history, History::Open(site, policy.name, false));
  CB_ASSIGN(const sql::Size size, sql::SizeOf(site.hot(), policy.name));
  status.hot_rows = size.rows;
  status.hot_bytes = size.bytes;
  std::string time_column = policy.time_column;
  if (policy.where.empty()) {
    CB_ASSIGN(const Partitions partitions, Partitions::Of(*history, policy.period));
    time_column = partitions.scheme.scale().column();
    CB_TRY(AddHotPeriods(*history, partitions, policy, status));
    CB_TRY(AddLedger(*history, &partitions.scheme, status));
  } else {
    CB_TRY(AddWaitingRows(*history, policy, status));
  }
  CB_ASSIGN(const DueExpiry expiry, DueExpiry::Of(*history, policy, time_column));
  if (!expiry.batches.empty())
    status.overdue.push_back("cold rows from before " + ShowTime(expiry.cutoff) +
                             " should have been deleted");
  return AddColdSide(*history, status);
}

Status FillForTables(Site& site, const TablePolicy& policy, TableStatus& status) {
  CB_ASSIGN(const auto periods, PeriodTablesOf(site, policy));
  for (const PeriodTable& period : periods) {
    CB_ASSIGN(const auto table, WholeTable::Open(site, period.name, false));
    CB_ASSIGN(const sql::Size size, sql::SizeOf(site.hot(), period.name));
    CB_ASSIGN(const auto holds, table->ledger().Holds());
    CB_ASSIGN(const auto move, table->Move());
    const std::string& name = period.name.table;
    const char* state = table->is_cold()            ? "cold"
                        : !holds.empty()            ? "held"
                        : period.past_hot           ? "due"
                        : period.start > site.now() ? "future"
                                                    : "hot";
    status.periods.push_back({name, state, period.start, period.end, size.rows, size.bytes});
    (table->is_cold() ? status.cold_rows : status.hot_rows) += size.rows;
    (table->is_cold() ? status.cold_bytes : status.hot_bytes) += size.bytes;
    if (move) status.saved_bytes += move->hot_bytes - size.bytes;
    if (move && status.problems.empty())
      AddProblem(CheckNoRowsMissing(period.name, site.hot(), period.name, move->cold.rows), status);
    if (!holds.empty()) status.holds.push_back(name);
    if (status.periods.back().state == "due") status.overdue.push_back(name + " should have moved");
    if (move && period.past_cold) status.overdue.push_back(name + " should have been dropped");
  }
  status.headroom_seconds = std::max<Time>(periods.back().end - site.now(), 0);
  return {};
}

// A history replica takes no writes of ours, so there a read has to show that the store answers.
Status CheckStore(Site& site, const TablePolicy& policy) {
  CB_ASSIGN(sql::Connection* const cold, site.Cold());
  if (!site.options().cold_is_replica) {
    CB_TRY(CheckStoreWritable(site, policy.name.database));
    return CheckClusterIsSafe(*cold);
  }
  CB_TRY(CheckNoStoreProblem(*cold));
  const Result<bool> read = cold->HasRows("SELECT 1 FROM " + policy.name.Quoted());
  // The plan of the next rotation reports a missing table, for that table alone.
  if (read || read.Is(ErrorCode::kNoSuchTable)) return {};
  return Within("the history replica", read.error());
}

// Each rotation of partitions or whole tables ends by reserving the space that lets the next one
// start on a full disk. If the reserve is gone, the disk was too full for that.
Status AddMissingReserve(Site& site, const TablePolicy& policy, TableStatus& status) {
  const bool has_rotated = status.cold_rows > 0 || policy.on_replica;
  if (!policy.where.empty() || !has_rotated) return {};
  const sql::TableName reserve = DiskReserve::ForDatabase(site, policy.name.database).name();
  CB_ASSIGN(const bool held, sql::Exists(site.hot(), reserve));
  CB_ASSIGN(const bool at_work, RunLock::IsTaken(site.hot(), policy.name));
  if (held || at_work) return {};
  status.overdue.push_back(reserve.Shown() +
                           " should hold disk space, without which no rotation can start on a full "
                           "disk; free 2 MB if need be, and run the rotation");
  return {};
}

Status CheckNextRotation(Site& site, Rehearsal& rehearsal, const TablePolicy& policy) {
  const Result<int> planned = rehearsal.Plan(site, policy);
  if (planned) return {};
  // A plan that is made while a run changes the tables can fail for that alone.
  CB_ASSIGN(const bool at_work, RunLock::IsTaken(site.hot(), policy.name));
  return at_work ? Status() : Within("the next rotation cannot run", planned.error());
}

}  // namespace

Result<std::vector<TableStatus>> StatusOf(SiteOptions options, std::vector<TablePolicy> tables) {
  options.execute = false;
  Rehearsal rehearsal;
  CB_ASSIGN(const auto site, Site::Open(std::move(options), rehearsal));
  std::optional<Status> store;
  std::vector<TableStatus> found;
  for (TablePolicy& policy : tables) {
    if (!policy.names_periods) {
      CB_ASSIGN(policy.name, site->Resolve(policy.name));
    }
    TableStatus& status = found.emplace_back(TableStatus{.name = policy.name.Shown()});
    if (!store) store = CheckStore(*site, policy);
    AddProblem(*store, status);
    const Status filled = policy.names_periods ? FillForTables(*site, policy, status)
                                               : FillForHistory(*site, policy, status);
    if (!filled) status.error = filled.error();
    if (filled) AddProblem(AddMissingReserve(*site, policy, status), status);
    if (filled && *store) AddProblem(CheckNextRotation(*site, rehearsal, policy), status);
  }
  CB_TRY(site->zone_status());
  return found;
}

}  // namespace coldbase::tiering
