// The two HBase tables of a store: their shape, and making them.
#pragma once

#include <string>
#include <string_view>

#include "base/deadline.h"
#include "base/result.h"
#include "hbase/client.h"

namespace coldbase::store {

// Both tables have this one family.
inline constexpr std::string_view kFamily = "c";
// In `blocks`.
inline constexpr std::string_view kBytesColumn = "v";
// In `journal`.
inline constexpr std::string_view kTagColumn = "t";
inline constexpr std::string_view kBodyColumn = "b";

struct HBaseTables {
  explicit HBaseTables(const std::string& space)
      : journal{space, "journal"}, blocks{space, "blocks"} {}

  hbase::TableName journal;
  hbase::TableName blocks;
};

// Keeps the contract of Store::Prepare. Tables of these names that are not ours are kAlreadyExists.
Status PrepareTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline);
// As PrepareTables, but makes nothing: a store that is not there is kMissing.
Status FindTables(hbase::Client& client, const HBaseTables& tables, Deadline deadline);

}  // namespace coldbase::store
