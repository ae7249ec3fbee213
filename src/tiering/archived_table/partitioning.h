// Reading a hot table's partitions from the server.
#pragma once

#include <optional>
#include <string>
#include <vector>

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

// These look only at the rows in InnoDB, so they never wait for the store.
Result<bool> HasRows(ArchivedTable& archived, const std::string& partition);
Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition);

// The partitions that the policy wants added at `now`, which is the server's wall clock.
Result<std::vector<Period>> MissingPeriods(const Scheme& scheme, const TablePolicy& policy,
                                           Time now);

// Returns SQL such as "`db`.`t` PARTITION (`p`)".
std::string PartitionSource(const ArchivedTable& archived, const std::string& partition);

}  // namespace coldbase::tiering
