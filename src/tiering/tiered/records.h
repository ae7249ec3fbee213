// What the command remembers about one tiered table between runs. record_tables.h tells where the
// records are, and record_owners.h how they are found after a rename or a failover.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"
#include "tiering/tiered/record_tables.h"

namespace coldbase::tiering {

// In a dry run, changes are made only in memory.
class TierRecords {
 public:
  // `local` is from Servers::Local. Both must outlive the object.
  TierRecords(Servers& servers, Servers& local, sql::TableName table)
      : servers_(servers), local_(local), table_(std::move(table)) {}

  // `tier` is the table's tier id, or empty if it is not tiered.
  Status Load(const std::string& tier);
  // Loads the records of a table that has just been tiered. It keeps the holds from before
  // `coldbase untier`, and removes the figures of an earlier table of that name.
  Status Start(const std::string& tier);
  // Files the records under the table's present name and id. On a primary it also renews the time
  // of each hold, so that a replica that was tiered after the hold was made can tell its owner.
  Status FollowTable();

  // The holds include those of an unknown owner that were saved under the table's name.
  std::vector<TierRecord> OfKind(std::string_view kind) const;
  // Returns the record of that kind for the partition, or a new one whose id is zero.
  TierRecord Get(std::string_view kind, const std::string& partition) const;
  bool Has(std::string_view kind, const std::string& partition) const {
    return Get(kind, partition).id != 0;
  }

  // A new hold on a partition gets the bounds that the partition has now.
  Status Save(TierRecord record);
  Status Remove(const TierRecord& record);
  // Removes the records of a partition's moves.
  Status ForgetMoves(const std::string& partition);
  // Removes what is known of the table's moves and expiries. Its holds stay.
  Status ClearFigures();

  // The holds that may be this table's or another's.
  std::span<const TierRecord> uncertain_holds() const { return uncertain_holds_; }
  // Refuses if the table may have a hold that is not known to be its own.
  Status CheckAllHoldsAreKnown() const;
  // Makes these uncertain holds the table's own. If the table's records were not found, this also
  // accepts that they are lost.
  Status Relink(const std::vector<TierRecord>& holds);

 private:
  Status MoveLocalRecordsHere();
  Status RecordName();
  Status TakeHold(const TierRecord& hold);

  Servers& servers_;
  Servers& local_;
  const sql::TableName table_;
  std::string tier_;
  std::optional<sql::TableName> recorded_name_;
  std::vector<TierRecord> records_;
  std::vector<TierRecord> uncertain_holds_;
  std::int64_t last_dry_run_id_ = 0;
};

}  // namespace coldbase::tiering
