// Freeing what a server that is gone holds of a store.
#pragma once

#include <optional>
#include <vector>

#include "admin/inventory.h"

namespace coldbase::admin {

struct ReleaseRequest {
  db::ServerId server = 0;
  std::optional<bool> commit;  // What becomes of its prepared transactions. Needed if it has any.
  bool abandon = false;        // Give up a table that neither of its definitions fits any more.
};

// What it frees, or would. Work tables stay, since they may hold rows.
Result<std::vector<Holding>> Release(const Address& address, const ReleaseRequest& request,
                                     bool execute);

}  // namespace coldbase::admin
