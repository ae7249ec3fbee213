// Adding and dropping a hot table's partitions, each under one short lock.
#pragma once

#include <span>
#include <string>

#include "tiering/history/history.h"
#include "tiering/plan/scheme.h"

namespace coldbase::tiering {

struct Partitions {
  static Result<Partitions> Of(History& history, std::optional<Span> length = std::nullopt);

  const sql::Partition* Find(const std::string& name) const;
  // The partition that holds this period's values now, and would have to be split.
  const sql::Partition* Holding(const Period& period) const;

  sql::Partitioning found;
  Scheme scheme;
};

// The periods must all lie in one partition, or in none. Splitting copies that partition's rows,
// and fails with kInterrupted if that takes longer than the cap.
Status AddPartitions(History& history, const Partitions& partitions,
                     std::span<const Period> periods);

Result<bool> HasRows(History& history, const std::string& partition);

// False if the partition has rows.
Result<bool> DropEmptyPartition(History& history, const std::string& partition);

// Gives the partition's rows to the empty staging table, and drops it. False if the server cannot
// exchange the two; then nothing has changed.
Result<bool> FreezePartition(History& history, const std::string& partition);

// For a staged partition of a table with triggers, whose FreezePartition may have been cut short.
Status RepeatPin(History& history);

// The value that a column of times has at this civil time. An integer must be the column that the
// table is partitioned by.
Result<Stamp> StampAt(History& history, const sql::Column& column, Time civil);

// As "`db`.`t` PARTITION (`p`)".
std::string PartitionSource(const History& history, const std::string& partition);

}  // namespace coldbase::tiering
