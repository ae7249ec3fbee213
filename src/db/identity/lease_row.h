// A server's row in the store's journal table, which shows which running process has its identity.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

struct LeaseRecord {
  std::uint64_t epoch = 0;  // Rises with each new token.
  std::uint64_t token = 0;  // Random. The holder's data directory has it too.
  bool released = false;    // The holder has stopped cleanly.
};

// For one thread at a time.
class LeaseRow {
 public:
  struct Version {
    std::string tag;  // Differs for each write. Empty if the row has never been written.
    LeaseRecord record{.released = true};
  };

  LeaseRow(store::Store& store, const Settings& settings, std::uint64_t store_id, ServerId server);

  Result<Version> Read(Deadline deadline);
  std::string NewTag() const;
  // As Store::SwapSlot, but a write without an answer is kUnreachable.
  Result<bool> Replace(const Version& current, const Version& next, Deadline deadline);

  // Watches the row, which was `current` at the last Read. Returns true once its holder must have
  // stopped writing, and false as soon as the row changes. If the deadline comes first, the next
  // call continues the same wait.
  Result<bool> AwaitExpiry(const Version& current, Deadline deadline);
  // Returns the row once its lease has been released or has expired. kRefused if a process renews
  // it.
  Result<Version> AwaitUnheld(Deadline deadline);

 private:
  store::Store& store_;
  const Settings& settings_;
  const std::uint64_t store_id_;
  const ServerId server_;
  const std::string name_;
  std::string watched_tag_;
  std::optional<Deadline> expiry_;  // Of the version with that tag.
};

}  // namespace coldbase::db
