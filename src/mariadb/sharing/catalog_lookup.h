// What the catalog says about a name, and so whether this server's files for the name are current.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "db/catalog/catalog.h"
#include "mariadb/session.h"

namespace coldbase::mariadb {

// If the catalog has neither a definition nor a tombstone for a name, the server's files stand. The
// same goes while this server holds the DDL lock on the name, since its files are then the newer.
struct CatalogEntry {
  std::shared_ptr<const db::SqlDefinition> definition;
  bool tombstoned = false;  // The table that had the name was dropped or renamed.
  std::uint64_t as_of = 0;  // The last journal entry that the answer takes into account.
  bool ddl_locked = false;  // By another server.

  bool Outdates(const TABLE_SHARE& share) const;
};

// How much the statement needs the answer, and so how long a lookup waits for the store.
enum class Need : std::uint8_t {
  kBestEffort,  // The statement may have nothing to do with this engine, and must not wait for it.
  kToFind,      // The same, but the statement names a table that has no file, and is about to fail.
  kToOpen,      // The statement uses an HBASE table.
};

// Waits while another server's DDL lock forbids what the statement does with the table.
Result<CatalogEntry> LookUpBlocking(Session& session, const std::string& name, Need need);
// Waits for no DDL lock. While the store is unavailable, it returns what was last known.
CatalogEntry LookUpBestEffort(Session& session, const std::string& name);
// No network, and no waiting.
CatalogEntry LookUpCached(const db::Catalog& catalog, db::ServerId server, const std::string& name);

// False for work tables, and for the tables of the server's own databases.
bool IsDiscoverable(const std::string& name);
}  // namespace coldbase::mariadb
