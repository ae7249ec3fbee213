#include "tiering/archived_table/partitioning.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/servers/tier_status.h"

namespace coldbase::tiering {
namespace {

constexpr int kPeriodsAhead = 3;

std::string SourceOf(const sql::TableName& table, const std::string& partition) {
  return fmt::format("{} PARTITION ({})", table.Quoted(), sql::QuoteName(partition));
}

}  // namespace

Result<bool> HasRows(ArchivedTable& archived, const std::string& partition) {
  return HasRows(archived.servers().hot(), archived.names().hot, partition);
}

Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition) {
  CB_ASSIGN(const bool has_tiers, SupportsTiers(server));
  return server.HasRows(fmt::format("{}SELECT 1 FROM {}",
                                    has_tiers ? "SET STATEMENT hbase_tier = HOT FOR " : "",
                                    SourceOf(table, partition)));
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
  CB_ASSIGN(const auto unit, servers.GivenTimeUnit(table.name));
  CB_ASSIGN(Scheme scheme, Scheme::Of(table, found, servers.zone(), length, unit));
  return Partitions{std::move(found), std::move(scheme)};
}

Result<std::vector<Period>> MissingPeriods(const Scheme& scheme, const TablePolicy& policy,
                                           Time now) {
  CB_ASSIGN(const Span length, scheme.length());
  CB_ASSIGN(auto missing,
            scheme.Missing(scheme.FromCivil(now),
                           scheme.FromCivil(now, policy.ahead.value_or(length * kPeriodsAhead))));
  if (!scheme.catch_all()) {
    const Time cutoff = scheme.FromCivil(now, *policy.keep_hot * -1);
    std::erase_if(missing, [&](const Period& period) { return period.end <= cutoff; });
  }
  return missing;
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
