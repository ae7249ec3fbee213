// What the database needs in order to open a store of an older format. src/upgrade implements it,
// so this layer knows only the current format.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "db/journal/root.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

// The methods that return an optional return nullopt for a store that is not in the older format.
// Another process may upgrade the store between any two calls. Thread-safe.
class OlderFormat {
 public:
  struct History {
    std::uint64_t last_entry = 0;
    std::set<ServerId> servers;       // The servers that are known to have written to the store.
    std::set<ServerId> lock_holders;  // The servers that have DDL locks.
    bool upgrade_begun = false;       // Servers of the older release are already shut out.
  };

  virtual ~OlderFormat() = default;

  // These three write nothing.
  virtual Result<std::optional<Root>> ReadRoot(store::Store& store, Deadline deadline) const = 0;
  virtual Result<std::optional<History>> ReadHistory(store::Store& store,
                                                     const Settings& settings) const = 0;
  // Returns a state that has every entry that was acknowledged before the call.
  virtual Result<std::optional<Catalog>> LoadCatalog(store::Store& store,
                                                     const Settings& settings) const = 0;

  // Tells whoever upgrades the store how the DDL statements of `server` ended. Only that server may
  // call this, and only if its files are as new as the store. Older servers are not affected.
  virtual Status ReportFinishedDdl(store::Store& store, const Settings& settings,
                                   ServerId server) const = 0;

  // Brings the store to the current format for good. After a failure or a crash, the next call
  // finishes the work.
  virtual Status Upgrade(store::Store& store, const Settings& settings) const = 0;
};

}  // namespace coldbase::db
