// The schema and the creation of a store's two HBase tables.
#pragma once

#include <string>
#include <string_view>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/client.h"

namespace coldbase::store {

// Both tables have this one family.
inline constexpr std::string_view kFamily = "c";
// The qualifiers in the table `blocks` begin with this.
inline constexpr std::string_view kBytesColumn = "v";
// The columns of the table `journal`.
inline constexpr std::string_view kTagColumn = "t";
inline constexpr std::string_view kBodyColumn = "b";

struct HBaseTables {
  explicit HBaseTables(const std::string& space)
      : journal{space, "journal"}, blocks{space, "blocks"} {}

  hbase::TableName journal;
  hbase::TableName blocks;
};

// Implements Store::Prepare. Returns kAlreadyExists if a table has one of these names and Coldbase
// did not create it.
Status PrepareTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline);
// Like PrepareTables, but creates nothing. Returns kMissing if the store does not exist.
Status FindTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline);

}  // namespace coldbase::store
