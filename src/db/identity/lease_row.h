// A server's row in the store's journal table, which shows which running process has its identity.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

struct LeaseRecord {
  std::uint64_t epoch = 0;  // Rises with each new token.
  std::uint64_t token = 0;  // Random. The holder's data directory has it too.
  bool released = false;    // The holder has stopped cleanly.

  static auto Fields(auto& self) { return std::tie(self.epoch, self.token, self.released); }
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

  // Watches the row, which was `current` at the last Read. True once its holder must have stopped
  // writing, and false as soon as the row changes. After the deadline a later call watches on.
  Result<bool> AwaitExpiry(const Version& current, Deadline deadline);
  // The row once its lease has been released or has expired. kRefused if it is being renewed.
  Result<Version> AwaitVacancy(Deadline deadline);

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
