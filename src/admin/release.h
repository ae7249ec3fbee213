// Ends the unfinished work of a server that is gone for good: its DDL statements, its prepared
// transactions and its pending deletions.
#pragma once

#include <optional>
#include <vector>

#include "admin/inventory.h"

namespace coldbase::admin {

struct ReleaseRequest {
  db::ServerId server = 0;
  std::optional<bool> commit;  // For its prepared transactions. Required if it has any.
  bool abandon = false;        // Go on even if that leaves a table's rows without a definition.
};

// Returns what it frees, or would free. Work tables are set aside, since they may hold rows.
Result<std::vector<Holding>> Release(const Address& address, const ReleaseRequest& request,
                                     bool execute);

}  // namespace coldbase::admin
