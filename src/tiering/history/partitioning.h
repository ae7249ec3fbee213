// Looking at a hot table's partitions.
#pragma once

#include <optional>
#include <string>

#include "tiering/history/history.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

struct Partitions {
  static Result<Partitions> Of(History& history, std::optional<Span> length = std::nullopt);
  static Result<Partitions> Of(Site& site, const sql::Table& table, std::optional<Span> length);

  const sql::Partition* Find(const std::string& name) const;
  // The partition that holds this period's values now, and would have to be split.
  const sql::Partition* Holding(const Period& period) const;

  sql::Partitioning found;
  Scheme scheme;
};

Result<bool> HasRows(History& history, const std::string& partition);
Result<bool> HasRows(sql::Connection& server, const sql::TableName& table,
                     const std::string& partition);

// The value that a column of times has at this civil time. An integer must be the column that the
// table is partitioned by.
Result<Stamp> StampAt(History& history, const sql::Column& column, Time civil);

// As "`db`.`t` PARTITION (`p`)".
std::string PartitionSource(const History& history, const std::string& partition);

}  // namespace coldbase::tiering
