#include "mariadb/sharing/catalog_lookup.h"

#include <algorithm>
#include <array>

#include "mariadb/engine.h"
#include "mariadb/session.h"
#include "mariadb/sharing/replica.h"

namespace coldbase::mariadb {
namespace {

// One look at the store serves a statement, and for tables that are open anyway a transaction.
Result<db::Snapshot> StateFor(Session& session, Need need) {
  db::Database& database = TheDatabase();
  if (session.statement().synced || (need == Need::kToOpen && session.transaction().fresh())) {
    if (!database.HasPendingDdl()) return database.Current();
  }
  if (need != Need::kToOpen) return database.SyncBestEffort(need == Need::kToFind);
  return session.Try([&]() -> Result<db::Snapshot> {
    const bool owes = database.HasPendingDdl();
    db::Snapshot state = database.Current();
    if (state && !owes && !database.shared()) return state;
    CB_ASSIGN(state, database.Sync());
    session.statement().synced = true;
    return state;
  });
}

}  // namespace

bool CatalogEntry::Outdates(const TABLE_SHARE& share) const {
  if (!description) return tombstoned;
  return description->version != VersionOf(share) ||
         description->link !=
             std::string_view(share.connect_string.str, share.connect_string.length);
}

CatalogEntry LookUpCached(const db::Catalog& catalog, const std::string& base) {
  if (catalog.DdlLockedBy(TheDatabase().server(), base)) return {.as_of = catalog.number};
  const db::DdlLock* ddl_lock = catalog.ddl_locks.Find(base);
  if (ddl_lock != nullptr && ddl_lock->switching)
    return {.description = ddl_lock->before, .as_of = catalog.number, .ddl_locked = true};
  return {catalog.Describe(base), catalog.name_tombstones.Find(base) != nullptr, catalog.number,
          ddl_lock != nullptr};
}

Result<CatalogEntry> LookUpBlocking(THD* thd, const std::string& base, Need need) {
  if (TheEngine().recovering || !IsDiscoverable(base)) return CatalogEntry{.as_of = UINT64_MAX};
  Session& session = Session::Of(TheEngine(), thd);
  CB_ASSIGN(db::Snapshot state, StateFor(session, need));
  const bool changes = is_update_query(thd->lex->sql_command) && !SkipsChanges(thd);
  CB_ASSIGN(state, TheDatabase().ddl_locks().Await(
                       state, base,
                       changes ? db::DdlLocks::Until::kLifted : db::DdlLocks::Until::kNotSwitching,
                       session.LockWait()));
  return LookUpCached(*state, base);
}

CatalogEntry LookUpBestEffort(THD* thd, const std::string& base) {
  if (TheEngine().recovering || !IsDiscoverable(base)) return {};
  const db::Snapshot state =
      StateFor(Session::Of(TheEngine(), thd), Need::kBestEffort).value_or(TheDatabase().Current());
  return state ? LookUpCached(*state, base) : CatalogEntry();
}

bool IsDiscoverable(const std::string& base) {
  static constexpr std::array kServersOwn{"mysql/", "information_schema/", "performance_schema/"};
  return db::IsUsersName(base) && std::ranges::none_of(kServersOwn, [&](const char* prefix) {
           return base.starts_with(prefix);
         });
}

std::string VersionOf(const TABLE_SHARE& share) {
  const LEX_CUSTRING& version = share.tabledef_version;
  return {version.str, version.str + version.length};
}

}  // namespace coldbase::mariadb
