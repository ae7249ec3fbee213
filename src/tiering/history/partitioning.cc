#include "tiering/history/partitioning.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

std::string SourceOf(const sql::TableName& table, const std::string& partition) {
  return fmt::format("{} PARTITION ({})", table.Quoted(), sql::QuoteName(partition));
}

}  // namespace

Result<bool> HasRows(History& history, const std::string& partition) {
  return HasRows(history.site().hot(), history.names().hot, partition);
}

Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition) {
  return server.HasRows("SELECT 1 FROM " + SourceOf(table, partition));
}

std::string PartitionSource(const History& history, const std::string& partition) {
  return SourceOf(history.names().hot, partition);
}

Result<Partitions> Partitions::Of(History& history, std::optional<Span> length) {
  return Of(history.site(), history.hot(), length);
}

Result<Partitions> Partitions::Of(Site& site, const sql::Table& table, std::optional<Span> length) {
  CB_ASSIGN(sql::Partitioning found, sql::PartitioningOf(site.hot(), table.name));
  CB_ASSIGN(Scheme scheme, Scheme::Of(table, found, site.zone(), length));
  return Partitions{std::move(found), std::move(scheme)};
}

Result<Stamp> StampAt(History& history, const sql::Column& column, Time civil) {
  if (column.kind == sql::Kind::kDate) return StampOf(column, ShowTime(civil)).value_or(0);
  if (column.kind == sql::Kind::kTimestamp)
    return std::max<Stamp>(history.site().zone().ToInstant(civil), 0);
  const Result<Partitions> partitions = Partitions::Of(history);
  if (partitions && partitions->scheme.scale().column() == column.name) {
    return partitions->scheme.scale().ValueAt(partitions->scheme.FromCivil(civil));
  }
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("{} holds no times; name a DATE, DATETIME or TIMESTAMP column",
                          sql::QuoteName(column.name)));
}

const sql::Partition* Partitions::Find(const std::string& name) const {
  const auto same = [&](const sql::Partition& other) { return SameIgnoringCase(other.name, name); };
  const auto partition = std::ranges::find_if(found.partitions, same);
  return partition == found.partitions.end() ? nullptr : &*partition;
}

const sql::Partition* Partitions::Holding(const Period& period) const {
  for (const Period& other : scheme.periods()) {
    if (!scheme.is_list() && other.end >= period.end) return Find(other.name);
  }
  return scheme.catch_all() ? Find(scheme.catch_all()->name) : nullptr;
}

}  // namespace coldbase::tiering
