#include "mariadb/sharing/catalog_lookup.h"

#include <algorithm>
#include <array>

#include "mariadb/sharing/replica.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

// A statement reads the journal at most once. To open a table, a transaction that has read the
// journal needs no further read, and neither does a server that has the store to itself.
Result<db::Snapshot> StateFor(Session& session, Need need) {
  db::Database& database = session.database();
  if (session.statement().synced || (need == Need::kToOpen && session.transaction().fresh())) {
    if (!database.HasPendingDdl()) return database.Current();
  }
  if (need != Need::kToOpen) return database.SyncBestEffort(need == Need::kToFind);
  return session.Try([&]() -> Result<db::Snapshot> {
    const bool pending = database.HasPendingDdl();
    db::Snapshot state = database.Current();
    if (state && !pending && !database.shared()) return state;
    CB_ASSIGN(state, database.SyncToRead());
    session.statement().synced = true;
    return state;
  });
}

bool HasMetadataLock(THD* thd, const std::string& name) {
  const std::size_t slash = name.find('/');
  return thd->mdl_context.is_lock_owner(MDL_key::TABLE, Decoded(name.substr(0, slash)).c_str(),
                                        Decoded(name.substr(slash + 1)).c_str(), MDL_SHARED);
}

// The server releases the metadata locks of a RENAME just before the engine ends that statement.
// Until then the server's files would stand, but a RENAME does not open its tables, and so may have
// moved outdated files or none. Whoever gets a metadata lock next therefore ends the RENAME.
Result<db::Snapshot> StateFor(Session& session, const std::string& name, Need need) {
  CB_ASSIGN(db::Snapshot state, StateFor(session, need));
  db::Database& database = session.database();
  if (!state->DdlLockedBy(database.server(), name) ||
      (session.ddl() && session.ddl()->Knows(name)) || !HasMetadataLock(session.thd(), name)) {
    return state;
  }
  CB_TRY(database.ddl().EndRenameOn(name));
  return StateFor(session, need);
}

}  // namespace

bool CatalogEntry::Outdates(const TABLE_SHARE& share) const {
  if (!definition) return tombstoned;
  return definition->version != VersionOf(share) ||
         definition->link !=
             std::string_view(share.connect_string.str, share.connect_string.length);
}

CatalogEntry LookUpCached(const db::Catalog& catalog, db::ServerId server,
                          const std::string& name) {
  if (catalog.DdlLockedBy(server, name)) return {.as_of = catalog.number};
  return {.definition = catalog.FindDefinition(name),
          .tombstoned = catalog.name_tombstones.Find(name) != nullptr,
          .as_of = catalog.number,
          .ddl_locked = catalog.ddl_locks.Find(name) != nullptr};
}

Result<CatalogEntry> LookUpBlocking(Session& session, const std::string& name, Need need) {
  if (session.engine().recovering || !IsDiscoverable(name))
    return CatalogEntry{.as_of = UINT64_MAX};
  CB_ASSIGN(db::Snapshot state, StateFor(session, name, need));
  using Access = db::DdlManager::Access;
  const bool writes = is_update_query(session.thd()->lex->sql_command) &&
                      !SkipsChanges(session.engine(), session.thd());
  CB_ASSIGN(state, session.database().ddl().AwaitAccess(
                       state, name, writes ? Access::kWrite : Access::kRead, session.LockWait()));
  return LookUpCached(*state, session.database().server(), name);
}

CatalogEntry LookUpBestEffort(Session& session, const std::string& name) {
  if (session.engine().recovering || !IsDiscoverable(name)) return {};
  const db::Snapshot state =
      StateFor(session, name, Need::kBestEffort).value_or(session.database().Current());
  return state ? LookUpCached(*state, session.database().server(), name) : CatalogEntry();
}

// The server encodes a '#' that is part of a user's name, so a plain '#' marks a name of its own.
bool IsDiscoverable(const std::string& name) {
  static constexpr std::array kServersOwn{"mysql/", "information_schema/", "performance_schema/"};
  return name.find('#') == std::string::npos &&
         std::ranges::none_of(kServersOwn,
                              [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace coldbase::mariadb
