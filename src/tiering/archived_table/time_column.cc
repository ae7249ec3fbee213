#include "tiering/archived_table/time_column.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "tiering/archived_table/partitioning.h"

namespace coldbase::tiering {
namespace {

constexpr int kSampledTimes = 1000;
constexpr Span kFurthestFuture{12, Unit::kMonths};

Result<std::vector<std::int64_t>> SampleValues(Servers& servers, const sql::Table& table,
                                               const sql::Column& column) {
  CB_ASSIGN(const auto records,
            servers.hot().Query(fmt::format("SELECT {0} FROM {1} WHERE {0} > 0 LIMIT {2}",
                                            sql::QuoteName(column.name), table.name.Quoted(),
                                            kSampledTimes)));
  std::vector<std::int64_t> values;
  values.reserve(records.size());
  for (const sql::Record& record : records) values.push_back(record.Number(0));
  return values;
}

Result<TimeUnit> UnitOf(Servers& servers, const sql::Table& table, const sql::Column& column,
                        std::optional<std::int64_t> moved_value) {
  const Result<Partitions> partitions = Partitions::Of(servers, table, std::nullopt);
  if (partitions && partitions->scheme.scale().column() == column.name)
    return *partitions->scheme.scale().unit();

  CB_ASSIGN(const auto given, servers.GivenTimeUnit(table.name));
  CB_ASSIGN(auto values, SampleValues(servers, table, column));
  if (values.empty() && moved_value) values.push_back(*moved_value);
  const auto shown = TimeUnit::Explaining(values, Add(servers.now(), kFurthestFuture));
  if (given && shown && given != shown) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("{} holds {}, such as {}, and not {}; correct the time unit",
                    sql::QuoteName(column.name), shown->name(), values.front(), given->name()));
  }
  if (given) return *given;
  if (shown) return *shown;
  // An empty table has nothing to move or to delete, so any unit will do.
  if (values.empty()) return TimeUnit::All().front();
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("{} holds no times, to judge by values such as {}; name another column, "
                          "or say what it holds with `time_unit` in the policy",
                          sql::QuoteName(column.name), values.front()));
}

}  // namespace

Result<TimeColumn> TimeColumn::Of(Servers& servers, const sql::Table& table,
                                  const std::string& name,
                                  std::optional<std::int64_t> moved_value) {
  CB_ASSIGN(const sql::Column* column, table.Require(name));
  if (column->kind == sql::Kind::kInteger) {
    CB_ASSIGN(const TimeUnit unit, UnitOf(servers, table, *column, moved_value));
    return TimeColumn(servers, *column, unit);
  }
  if (column->kind == sql::Kind::kDate || column->kind == sql::Kind::kTimestamp)
    return TimeColumn(servers, *column, std::nullopt);
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("{} holds no times; name a DATE, DATETIME, TIMESTAMP or integer column",
                          sql::QuoteName(column->name)));
}

Result<TimeColumn> TimeColumn::Of(ArchivedTable& archived, const std::string& name) {
  CB_ASSIGN(const sql::Column* column, archived.hot().Require(name));
  std::optional<std::int64_t> moved_value;
  if (column->kind == sql::Kind::kInteger && column->name == archived.watermark().time_column) {
    CB_ASSIGN(const std::int64_t newest, archived.ledger().Total("MAX(newest)", "cold_rows > 0"));
    if (newest > 0) moved_value = newest;
  }
  return Of(archived.servers(), archived.hot(), name, moved_value);
}

TimeKey TimeColumn::KeyAt(Time civil) const {
  const Zone& zone = servers_->zone();
  if (unit_) return unit_->ValueAt(unit_->counts_instants() ? zone.ToInstant(civil) : civil);
  if (column_.kind == sql::Kind::kTimestamp) return std::max<TimeKey>(zone.ToInstant(civil), 0);
  return TimeKeyOf(column_, ShowTime(civil)).value_or(0);
}

std::string TimeColumn::OlderThan(Span age) const {
  Time cutoff = Add(servers_->now(), age * -1);
  if (column_.base_type == "date") cutoff = StartOfDay(cutoff);
  return fmt::format("{} < {}", sql::QuoteName(name()), LiteralAt(cutoff));
}

std::string TimeColumn::ExpiredAt(Time cutoff) const {
  const TimeKey least = unit_ ? KeyAt(kEarliestPlausibleTime) : 0;
  return fmt::format("{0} < {1} AND {0} > {2}", sql::QuoteName(name()), LiteralAt(cutoff),
                     TimeKeyLiteral(column_, least));
}

}  // namespace coldbase::tiering
