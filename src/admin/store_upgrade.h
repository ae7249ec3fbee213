// `coldbase store upgrade`: brings a store to the current format, whoever uses it.
#pragma once

#include <cstdint>
#include <set>

#include "admin/inventory.h"

namespace coldbase::admin {

struct UpgradeReport {
  std::uint32_t from_format = 0;
  std::uint32_t to_format = 0;
  // The rest is empty if the store needs no upgrade.
  std::set<db::ServerId> servers;  // Each must run this release to use the store afterwards.
  Inventory inventory;
};

// Without `execute` it writes nothing, and still shows that the whole journal can be converted.
Result<UpgradeReport> UpgradeStore(const Address& address, bool execute);

}  // namespace coldbase::admin
