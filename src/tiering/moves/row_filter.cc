#include "tiering/moves/row_filter.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tiering/archived_table/partitioning.h"

namespace coldbase::tiering {
namespace {

std::string HasChild(const sql::ForeignKey& key) {
  std::vector<std::string> matches;
  matches.reserve(key.child_columns.size());
  for (std::size_t i = 0; i < key.child_columns.size(); ++i) {
    matches.push_back(fmt::format("coldbase_child.{} = {}.{}", sql::QuoteName(key.child_columns[i]),
                                  key.parent.Quoted(), sql::QuoteName(key.parent_columns[i])));
  }
  return fmt::format("EXISTS (SELECT 1 FROM {} coldbase_child WHERE {})", key.child.Quoted(),
                     Join(matches, " AND "));
}

// Returns an SQL condition for each restored partition. Archiving chooses single rows and not
// partitions, so the hold is expressed as the partition's range of values.
Result<std::vector<std::string>> HeldPartitions(ArchivedTable& archived,
                                                std::span<const LedgerEntry> holds) {
  std::vector<std::string> held;
  for (const LedgerEntry& hold : holds) {
    if (hold.kind != kinds::kRestorePartition) continue;
    CB_ASSIGN(const Partitions partitions, Partitions::Of(archived));
    const auto period = partitions.scheme.Read(hold.partition, hold.bound);
    if (!period) continue;
    const Scheme& scheme = partitions.scheme;
    const std::string value = '(' + partitions.found.expression + ')';
    std::string lower;
    for (const Period& before : scheme.periods()) {
      if (before.end < period->end)
        lower = fmt::format(" AND {} >= {}", value, scheme.scale().Spell(before.values.front()));
    }
    held.push_back(
        scheme.is_list()
            ? value + ' ' + hold.bound
            : fmt::format("{} < {}{}", value, scheme.scale().Spell(period->values.front()), lower));
  }
  return held;
}

}  // namespace

std::string HeldRows(std::span<const LedgerEntry> holds) {
  std::vector<std::string> conditions;
  for (const LedgerEntry& hold : holds) {
    if (hold.kind == kinds::kRestoreRows) conditions.push_back(fmt::format("({}\n)", hold.subject));
    if (!hold.held_keys.empty()) conditions.push_back(hold.held_keys);
  }
  return conditions.empty() ? "" : '(' + Join(conditions, " OR ") + ')';
}

Result<RowFilter> RowFilter::Of(ArchivedTable& archived, const std::string& condition) {
  Servers& servers = archived.servers();
  const sql::TableName& name = archived.names().hot;
  RowFilter filter{.wanted = "TRUE"};
  if (!condition.empty()) {
    CB_ASSIGN(filter.wanted, CheckCondition(servers.reader(), name.Quoted(), condition));
    CB_ASSIGN(const auto holds, archived.ledger().Holds());
    CB_ASSIGN(std::vector<std::string> held, HeldPartitions(archived, holds));
    if (std::string rows = HeldRows(holds); !rows.empty()) held.push_back(std::move(rows));
    if (!held.empty()) {
      filter.held = fmt::format("{} AND ({})", filter.wanted, Join(held, " OR "));
      filter.wanted += fmt::format(" AND ({}) IS NOT TRUE", Join(held, " OR "));
    }
  }
  CB_ASSIGN(const auto keys, sql::ForeignKeysOf(servers.hot(), name));
  std::vector<std::string> tests;
  for (const sql::ForeignKey& key : keys) {
    if (key.child == name) filter.parents.push_back(key.parent.Shown());
    if (key.parent != name) continue;
    tests.push_back(HasChild(key));
    filter.children.push_back(fmt::format("{} (foreign key {})", key.child.Shown(), key.name));
  }
  if (!tests.empty()) filter.referenced = '(' + Join(tests, " OR ") + ')';
  return filter;
}

std::string RowFilter::MovableRows() const {
  return referenced.empty() ? wanted : wanted + " AND NOT " + referenced;
}

Result<std::int64_t> CountHotRows(ArchivedTable& archived, const std::string& condition) {
  return archived.servers().reader().Number(
      fmt::format("SELECT COUNT(*) FROM {} WHERE {}", archived.names().hot.Quoted(), condition));
}

Status CheckTriggers(Servers& servers, const sql::TableName& table, std::string_view event) {
  CB_ASSIGN(const auto triggers, sql::TriggersOf(servers.hot(), table, event));
  if (triggers.empty() || servers.options().allow_triggers) return {};
  return Refuse(
      fmt::format("trigger {} would take each moved row for the application's {}; drop it, "
                  "or give --allow-triggers",
                  triggers.front(), event));
}

}  // namespace coldbase::tiering
