// A tiered table, as the command sees it. table/tiered/tier.h tells how the engine keeps one.
//
// The engine moves each batch of rows atomically, and every row is visible throughout. So unlike a
// table with a cold table, it needs no ledger and no recovery: after a kill, the next run finds the
// rows that are still in the wrong tier.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sql_client/schema.h"
#include "tiering/servers/locks.h"
#include "tiering/servers/tier_status.h"
#include "tiering/tiered/records.h"

namespace coldbase::tiering {

enum class Tier : std::uint8_t { kHot, kCold, kBoth };

// Some of a table's rows.
struct RowSet {
  std::vector<std::string> partitions;  // Empty for the whole table.
  std::string condition = "TRUE";       // SQL that can stand beside AND. It may be the user's.

  RowSet And(const std::string& other) const { return {partitions, condition + " AND " + other}; }
};

// The table may also be one that is about to be tiered, all of whose rows then count as hot.
// `servers` must outlive the object.
class TieredTable {
 public:
  // With `to_change`, and unless this is a dry run, it first waits for other runs to finish.
  static Result<std::unique_ptr<TieredTable>> Open(Servers& servers, const sql::TableName& name,
                                                   bool to_change);
  TieredTable(Servers& servers, Servers& local, const sql::TableName& name)
      : servers_(servers), local_(local), records_(servers, local, name) {}

  // The sessions for changes that replicas must see, and those for all other changes.
  Servers& servers() { return servers_; }
  Servers& local() { return local_; }
  // The local session that reads and moves rows. It runs in the server's time zone.
  sql::Connection& session() { return local_.reader(); }

  const sql::TableName& name() const { return definition_.name; }
  const sql::Table& definition() const { return definition_; }
  TierRecords& records() { return records_; }

  // Reads the engine's figures again. Open has read them once.
  Status Refresh();
  // Fails if another table has taken the name, since this table's holds would not be that one's.
  // Otherwise it returns the engine's present figures.
  Result<TierStatus> CheckStillHasName(sql::Connection& server) const;
  bool tiered() const { return status_.has_value(); }
  TierStatus status() const { return status_.value_or(TierStatus()); }

  // Returns the SQL that follows FROM, without the condition.
  std::string Source(const RowSet& rows) const;
  // Makes a SELECT see only that tier of its first table. So a subquery in the user's condition
  // still sees all rows.
  std::string In(Tier tier, const std::string& select) const;
  // Stops counting at `limit`.
  Result<std::uint64_t> Count(Tier tier, const RowSet& rows,
                              std::optional<std::uint64_t> limit = std::nullopt);
  // Calls `attempt` again if it meets a lock, or if DDL or one of the engine's own folds comes
  // first.
  Status WithRetries(const std::function<Status()>& attempt);
  // The server's estimates for InnoDB's part.
  Result<sql::Size> HotSize();

 private:
  Servers& servers_;
  Servers& local_;
  RunLock lock_;
  sql::Table definition_;
  std::optional<TierStatus> status_;
  TierRecords records_;
};

}  // namespace coldbase::tiering
