#include "tiering/archived_table/partitioning.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

std::string SourceOf(const sql::TableName& table, const std::string& partition) {
  return fmt::format("{} PARTITION ({})", table.Quoted(), sql::QuoteName(partition));
}

}  // namespace

Result<bool> HasRows(ArchivedTable& archived, const std::string& partition) {
  return HasRows(archived.servers().hot(), archived.names().hot, partition);
}

Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition) {
  return server.HasRows("SELECT 1 FROM " + SourceOf(table, partition));
}

std::string PartitionSource(const ArchivedTable& archived, const std::string& partition) {
  return SourceOf(archived.names().hot, partition);
}

Result<Partitions> Partitions::Of(ArchivedTable& archived, std::optional<Span> length) {
  return Of(archived.servers(), archived.hot(), length);
}

Result<Partitions> Partitions::Of(Servers& servers, const sql::Table& table,
                                  std::optional<Span> length) {
  CB_ASSIGN(sql::Partitioning found, sql::PartitioningOf(servers.hot(), table.name));
  CB_ASSIGN(Scheme scheme, Scheme::Of(table, found, servers.zone(), length));
  return Partitions{std::move(found), std::move(scheme)};
}

Result<TimeKey> TimeKeyAt(ArchivedTable& archived, const sql::Column& column, Time civil) {
  if (column.kind == sql::Kind::kDate) return TimeKeyOf(column, ShowTime(civil)).value_or(0);
  if (column.kind == sql::Kind::kTimestamp)
    return std::max<TimeKey>(archived.servers().zone().ToInstant(civil), 0);
  const Result<Partitions> partitions = Partitions::Of(archived);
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
