// The tables in which the command remembers things about tiered tables between runs.
//
// The records are in the InnoDB table `coldbase_tiers` of the tiered table's database. Like tiering
// itself they are local to a server, and stay out of the binary log. But a hold also keeps rows
// from expiring, which must outlast a failover. So a primary's holds are in `coldbase_holds`, which
// is replicated. No query on the tiered table depends on either.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/connection.h"
#include "sql_client/quote.h"

namespace coldbase::tiering {

namespace record_kinds {
// A restore that is not released yet, of a partition or of the rows that meet a condition.
inline constexpr std::string_view kHold = "hold";
// How many rows a partition had when it was retired, and the space that they took. Without a
// partition, the sum of all moves by a condition.
inline constexpr std::string_view kMoved = "moved";
// A partition whose rows are leaving or have left, and whose file has not been shrunk since.
inline constexpr std::string_view kShrink = "shrink";
// The space that moves by a condition have left in the table's files. The subject lists the files'
// InnoDB table ids, which a rebuild changes.
inline constexpr std::string_view kReusable = "reusable";
// The latest expiry. The subject is its cutoff.
inline constexpr std::string_view kExpired = "expired";
// The subject is a name that the table has had, and the time is when a run first saw that name.
inline constexpr std::string_view kName = "name";
// The subject is the tier id that the same table has on another server.
inline constexpr std::string_view kAlias = "alias";
// `coldbase untier` has made the table a plain one. The subject lists its InnoDB table ids.
inline constexpr std::string_view kUntiered = "untiered";
}  // namespace record_kinds

struct TierRecord {
  std::string_view kind;
  std::string partition;
  std::string subject;
  std::string held_keys;  // An SQL condition for a restore's keys, if they were few.
  std::uint64_t rows = 0;
  std::uint64_t hot_bytes = 0;
  std::string bounds;  // Those of a held partition when the hold was made. See partition_bounds.h.

  // The table's name and tier id when the record was saved, on the server that saved it.
  sql::TableName table;
  std::string tier;
  std::string saved_utc;  // A later time compares as greater.
  std::int64_t age_seconds = 0;
  bool replicated = false;  // It is in `coldbase_holds`.
  std::int64_t id = 0;      // Zero until it is saved.

  bool IsSameRow(const TierRecord& other) const {
    return id == other.id && replicated == other.replicated &&
           table.database == other.table.database;
  }
};

// A table may have left its records in another database, so this returns those of `database` and of
// every other database that the account can read. Each table's are in the order of their making.
Result<std::vector<TierRecord>> ReadTierRecords(sql::Connection& server,
                                                const std::string& database);

// Whether the account sees a table of records in any database.
Result<bool> HasTierRecords(sql::Connection& server);

Status CreateTableForRecord(sql::Connection& server, const TierRecord& record);
// Replaces the row of the record's id. If that is zero, it adds a row, and sets the id. An empty
// `saved_utc` stands for now.
Status WriteTierRecord(sql::Connection& server, TierRecord& record);
Status DeleteTierRecord(sql::Connection& server, const TierRecord& record);

}  // namespace coldbase::tiering
