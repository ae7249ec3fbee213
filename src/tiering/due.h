// Working out which partitions, rows and tables a policy wants added, moved or deleted now.
#pragma once

#include <string>
#include <vector>

#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/time_column.h"

namespace coldbase::tiering {

// Completes a policy from what the table is. It sets `tiered` if the table is tiered already. And
// if the policy has a `time_column` and no `where`, and the table has no range or list of
// partitions, it sets `where` to kAnyRow.
Result<TablePolicy> FitToTable(Servers& servers, TablePolicy policy);

struct DuePartitions {
  static Result<DuePartitions> Of(ArchivedTable& archived, const Partitions& partitions,
                                  const TablePolicy& policy);

  std::vector<Period> missing;
  // Past `keep_hot`. This includes missing periods, whose rows are in the catch-all partition.
  std::vector<Period> expired;
  std::vector<Period> held;  // Past `keep_hot`, but held hot by a restore.
};

// Returns an SQL condition for the rows to archive: the policy's `where`, limited by its `keep_hot`
// if it has one.
Result<std::string> DueRowsCondition(ArchivedTable& archived, const TablePolicy& policy);

// Cold rows that are past `keep_cold`.
struct DueExpiry {
  static Result<DueExpiry> Of(ArchivedTable& archived, const TablePolicy& policy,
                              const std::string& time_column);

  std::vector<LedgerEntry> batches;  // The batches that may have such rows.
  std::optional<TimeColumn> column;
  // Rows that moved before the table had the time column. They never expire.
  std::uint64_t ageless_rows = 0;
  Time cutoff = 0;
  TimeKey time_key = 0;
  std::string condition;
};

// One table of a policy that has a table for each period, such as `log_%Y%m`.
struct PeriodTable {
  sql::TableName name;
  Time start = 0;
  Time end = 0;
  bool past_hot = false;
  bool past_cold = false;
};
// Returns the tables that match the policy's name, oldest first. Fails if there is none.
Result<std::vector<PeriodTable>> PeriodTablesOf(Servers& servers, const TablePolicy& policy);

}  // namespace coldbase::tiering
