// What the store says about a name, and so whether this server's files for it still hold.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "db/catalog/catalog.h"
#include "engine/server.h"

namespace coldbase::engine {

// With no description, and not vacated, the store has no say, and the files stand.
struct Standing {
  std::shared_ptr<const db::Description> description;
  bool vacated = false;  // The table that had the name was dropped or renamed.
  std::uint64_t as_of = 0;
  bool fenced = false;  // By another server.

  bool Outdates(const TABLE_SHARE& share) const;
};

enum class Need : std::uint8_t {
  kByTheWay,  // The statement may have nothing to do with this engine, and must not wait for it.
  kToFind,    // The same, but it has named a table that has no file, and is about to fail.
  kToOpen,
};

// Waits while another server's DDL makes the answer uncertain, or would stop this statement.
Result<Standing> StandingOf(THD* thd, const std::string& base, Need need);
// Waits for no fence. While the store is away, it gives what was last known.
Standing Glimpse(THD* thd, const std::string& base);
// No network, and no waiting.
Standing StandingIn(const db::Catalog& catalog, const std::string& base);

// False for work tables, and for the server's own databases.
bool IsDiscoverable(const std::string& base);
std::string VersionOf(const TABLE_SHARE& share);

}  // namespace coldbase::engine
