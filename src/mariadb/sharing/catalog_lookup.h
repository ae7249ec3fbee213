// What the store says about a name, and so whether this server's files for it still hold.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "db/catalog/catalog.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// With no description, and not vacated, the store has no say, and the files stand.
struct CatalogEntry {
  std::shared_ptr<const db::Description> description;
  bool tombstoned = false;  // The table that had the name was dropped or renamed.
  std::uint64_t as_of = 0;
  bool ddl_locked = false;  // By another server.

  bool Outdates(const TABLE_SHARE& share) const;
};

enum class Need : std::uint8_t {
  kBestEffort,  // The statement may have nothing to do with this engine, and must not wait for it.
  kToFind,      // The same, but it has named a table that has no file, and is about to fail.
  kToOpen,
};

// Waits while another server's DDL makes the answer uncertain, or would stop this statement.
Result<CatalogEntry> LookUpBlocking(THD* thd, const std::string& base, Need need);
// Waits for no fence. While the store is away, it gives what was last known.
CatalogEntry LookUpBestEffort(THD* thd, const std::string& base);
// No network, and no waiting.
CatalogEntry LookUpCached(const db::Catalog& catalog, const std::string& base);

// False for work tables, and for the server's own databases.
bool IsDiscoverable(const std::string& base);
std::string VersionOf(const TABLE_SHARE& share);

}  // namespace coldbase::mariadb
