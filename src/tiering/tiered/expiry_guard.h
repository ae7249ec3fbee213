// Making sure that expiry removes only rows that it has judged and copied.
//
// Copying the expired rows takes long, and locks nothing. Meanwhile the application may change
// rows, and a DBA may move rows, change the partitions or give the table's name to another table.
// So each removal is checked again while it holds its locks.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tiering/archived_table/checksum.h"
#include "tiering/tiered/tiered_table.h"

namespace coldbase::tiering {

// `table` must outlive the object.
class ExpiryGuard {
 public:
  // `judged` is the partitioning by which the expired rows and the holds are worked out.
  ExpiryGuard(TieredTable& table, sql::Partitioning judged);

  // Reads the expired rows of the partitions in `dropped`, and the rows of `deleted`, from one
  // snapshot. The store keeps them as the dropped table `copy`, unless it keeps no dropped tables.
  Status Copy(const std::string& expired_condition, const std::vector<std::string>& dropped,
              const std::optional<RowSet>& deleted, const sql::TableName& copy);

  // Fails unless the partition has exactly the rows that were copied. Returns their number.
  Result<std::uint64_t> DropPartition(const std::string& partition);
  // Deletes those of the rows that were copied as they are now, and returns their number.
  Result<std::uint64_t> Delete(const RowSet& rows);

 private:
  // Fails unless the table is the one that was judged, with the same columns and partitions. The
  // answer lasts for as long as the logged session holds a lock on the table.
  Result<TierStatus> CheckTableIsUnchanged();
  // Returns false, having dropped nothing, if the table has another generation by now.
  Result<bool> DropInGeneration(const std::string& partition, const std::string& generation);
  Result<std::uint64_t> DeleteBatch(const RowSet& batch);

  TieredTable& table_;
  sql::Partitioning judged_;
  const sql::Columns columns_;
  std::map<std::string, Checksum> copied_partitions_;
  std::deque<std::uint64_t> copied_rows_;  // A hash of each row to delete, in ascending order.
};

}  // namespace coldbase::tiering
