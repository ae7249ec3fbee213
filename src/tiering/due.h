// What a policy asks for at this moment.
#pragma once

#include <string>
#include <vector>

#include "tiering/history/partitioning.h"

namespace coldbase::tiering {

// The partitions that the policy wants added at `now`, which is the server's wall clock.
Result<std::vector<Period>> MissingPeriods(const Scheme& scheme, const TablePolicy& policy,
                                           Time now);

struct DuePartitions {
  static Result<DuePartitions> Of(History& history, const Partitions& partitions,
                                  const TablePolicy& policy);

  std::vector<Period> missing;
  std::vector<Period> expired;  // Missing ones too, which a catch-all has rows for.
  std::vector<Period> held;     // Expired, and kept by a restore.
};

// The policy's `where`, and its `keep_hot` if it has one.
Result<std::string> DueRows(History& history, const TablePolicy& policy);

// Cold rows that are past `keep_cold`.
struct DueExpiry {
  static Result<DueExpiry> Of(History& history, const TablePolicy& policy,
                              const std::string& time_column);

  std::vector<Entry> batches;  // Those that may have some.
  const sql::Column* column = nullptr;
  std::uint64_t ageless_rows = 0;
  Time cutoff = 0;
  Stamp stamp = 0;
  std::string condition;
};

struct PeriodTable {
  sql::TableName name;
  Time start = 0;
  Time end = 0;
  bool past_hot = false;
  bool past_cold = false;
};
// The tables that the policy's name matches, oldest first. At least one.
Result<std::vector<PeriodTable>> PeriodTablesOf(Site& site, const TablePolicy& policy);

}  // namespace coldbase::tiering
