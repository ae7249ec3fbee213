// What the command remembers about a tiered table between runs.
//
// The records are in the InnoDB table `coldbase_tiers` of the same database. Like tiering itself
// they are local to a server, and stay out of the binary log. But a hold also keeps rows from
// expiring, which must outlast a failover. So a primary's holds are in `coldbase_holds`, which is
// replicated. No query on the tiered table depends on either.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

namespace record_kinds {
// A restore that is not released yet, of a partition or of the rows that meet a condition.
inline constexpr std::string_view kHold = "hold";
// How many rows a partition had when it was retired, and the space that they took. Without a
// partition, the sum of all moves by a condition.
inline constexpr std::string_view kMoved = "moved";
// A partition whose rows are leaving or have left, and whose file has not been shrunk since.
inline constexpr std::string_view kShrink = "shrink";
// The latest expiry. The subject is its cutoff.
inline constexpr std::string_view kExpired = "expired";
}  // namespace record_kinds

struct TierRecord {
  std::string_view kind;
  std::string partition;
  std::string subject;
  std::string held_keys;  // An SQL condition for a restore's keys, if they were few.
  std::uint64_t rows = 0;
  std::uint64_t hot_bytes = 0;
  std::int64_t age_seconds = 0;  // Since it was last saved.
  std::int64_t id = 0;           // Zero until it is saved, and negative in `coldbase_holds`.

  bool replicated() const { return id < 0; }
};

// In a dry run, changes are made only in memory.
class TierRecords {
 public:
  // `local` is from Servers::Local. Both must outlive the object.
  TierRecords(Servers& servers, Servers& local, sql::TableName table)
      : servers_(servers), local_(local), table_(std::move(table)) {}

  Status Load();
  std::vector<TierRecord> OfKind(std::string_view kind) const;
  // Returns the record of that kind for the partition, or a new one whose id is zero.
  TierRecord Get(std::string_view kind, const std::string& partition) const;
  bool Has(std::string_view kind, const std::string& partition) const {
    return Get(kind, partition).id != 0;
  }

  Status Save(TierRecord record);
  Status Remove(const TierRecord& record);
  // Removes the records of a partition's moves.
  Status ForgetMoves(const std::string& partition);
  // For a table that is not tiered: the local records are those of an earlier table. It only
  // changes this object.
  void ForgetLocalRecords() {
    std::erase_if(records_, [](const TierRecord& record) { return !record.replicated(); });
  }
  Status Clear(bool replicated_too);
  // Fails if the database has holds of a table that it lacks, which may have been renamed to this.
  Status CheckNoHoldIsLeftBehind();

 private:
  std::string RecordsTable(bool replicated) const;
  Status LoadFrom(bool replicated);
  Result<std::int64_t> IdFor(const TierRecord& record);

  Servers& servers_;
  Servers& local_;
  const sql::TableName table_;
  std::vector<TierRecord> records_;
};

}  // namespace coldbase::tiering
