#include "tiering/tiered/partition_bounds.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "sql_client/schema.h"

// The stored form is a list of words in hexadecimal. The first is the partition's own rule. The
// others are the bounds of the partitions that take rows ahead of it: the earlier ones for RANGE,
// and all others for a DEFAULT partition. Those may go, as they do in expiry, but a new one may
// have taken some of its rows.

namespace coldbase::tiering {

Result<std::string> ReadPartitionBounds(sql::Connection& server, const sql::TableName& table,
                                        const std::string& partition) {
  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(server, table));
  const auto own = std::ranges::find_if(found.partitions, [&](const sql::Partition& one) {
    return SameIgnoringCase(one.name, partition);
  });
  if (own == found.partitions.end()) return "";
  std::string rule = fmt::format("{} ({}) {}", found.method, found.expression, own->description);
  const bool by_range = found.method.starts_with("RANGE");
  if (!by_range && !found.method.starts_with("LIST"))
    rule += fmt::format(" {} of {}", own - found.partitions.begin(), found.partitions.size());

  // A column's type and collation decide how its values are compared and hashed. KEY () stands for
  // the primary key.
  CB_ASSIGN(const sql::Table definition, sql::Describe(server, table));
  const bool by_key = found.method.ends_with("KEY");
  for (const sql::KeyPart& part : definition.key()->parts) {
    const bool is_used = Contains(found.expression, sql::QuoteName(part.column));
    if (!is_used && !(by_key && found.expression.empty())) continue;
    const sql::Column& column = *definition.Find(part.column);
    rule += fmt::format(", {} {} {}", column.name, column.type, column.collation);
  }

  std::string bounds = Hex(rule);
  const auto end = own->description == "DEFAULT" ? found.partitions.end()
                   : by_range                    ? own
                                                 : found.partitions.begin();
  for (const sql::Partition& other : std::span(found.partitions.begin(), end))
    bounds += " " + Hex(other.description);
  return bounds;
}

bool BoundsCover(std::string_view present, std::string_view former) {
  if (present.empty() || former.empty()) return false;
  const std::vector<std::string> now = Split(present, ' ');
  const std::vector<std::string> then = Split(former, ' ');
  const auto is_old = [&](const std::string& bound) {
    return std::ranges::find(then, bound) != then.end();
  };
  if (now.front() != then.front()) return false;
  // Of a RANGE's earlier partitions, only the nearest one bounds it.
  if (now.front().starts_with(Hex("RANGE"))) return is_old(now.back());
  return std::ranges::all_of(now, is_old);
}

}  // namespace coldbase::tiering
