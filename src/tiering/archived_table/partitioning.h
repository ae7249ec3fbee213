// Reading a hot table's partitions from the server.
#pragma once

#include <optional>
#include <string>

#include "tiering/archived_table/archived_table.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

// The partitions as the server lists them, and the same as periods of time.
struct Partitions {
  static Result<Partitions> Of(ArchivedTable& archived, std::optional<Span> length = std::nullopt);
  static Result<Partitions> Of(Servers& servers, const sql::Table& table,
                               std::optional<Span> length);

  const sql::Partition* Find(const std::string& name) const;
  // Returns the partition that holds this period's values now, and that must be split to give the
  // period its own. Returns null if there is none.
  const sql::Partition* Holding(const Period& period) const;

  sql::Partitioning found;
  Scheme scheme;
};

Result<bool> HasRows(ArchivedTable& archived, const std::string& partition);
Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition);

// Returns the value that a time column has at this civil time. An integer column must be the one
// that the table is partitioned by, because only the partition bounds reveal its unit.
Result<TimeKey> TimeKeyAt(ArchivedTable& archived, const sql::Column& column, Time civil);

// Returns SQL such as "`db`.`t` PARTITION (`p`)".
std::string PartitionSource(const ArchivedTable& archived, const std::string& partition);

}  // namespace coldbase::tiering
