#include "mariadb/sharing/discovery.h"

#include <unistd.h>

#include <filesystem>

#include "mariadb/engine.h"
#include "mariadb/errors.h"
#include "mariadb/session.h"
#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/frm.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/sharing/replica_ddl.h"
#include "mariadb/table/table_name.h"

namespace coldbase::mariadb {
namespace {

Result<CatalogEntry> FollowLink(THD* thd, CatalogEntry entry, const std::string& link) {
  if (link.empty()) return entry;
  Session& session = Session::Of(TheEngine(), thd);
  CB_ASSIGN(const LinkTarget target, TheLinks().Find(link));
  entry.as_of = 0;
  if (const db::Snapshot before = target.database->Current()) entry.as_of = before->number;
  CB_ASSIGN(entry.description,
            session.Try([&] { return TheLinks().Describe(link, session.LockWait()); }));
  const db::Snapshot state = target.database->Current();
  const auto newest = state->Describe(target.name);
  if (newest && newest->version == entry.description->version) entry.as_of = state->number;
  return entry;
}

// A running replica gets its databases from the primary, whose CREATE DATABASE would then fail.
Result<bool> EnsureDatabase(const std::string& base) {
  const std::filesystem::path directory = std::filesystem::path(PathOf(base)).parent_path();
  if (std::filesystem::is_directory(directory)) return true;
  if (IsReplicating()) return false;
  if (my_mkdir(directory.c_str(), 0777, 0) == 0 || std::filesystem::is_directory(directory))
    return true;
  return Fail(ErrorCode::kRefused, "cannot make the directory " + directory.string());
}

Result<bool> Discover(THD* thd, TABLE_SHARE& share) {
  const std::string base = TableName(share.normalized_path.str, TheDatabase().server()).base;
  // MariaDB 11.8 discovers a table to drop it, and after a failure says that it has dropped it. So
  // whatever can fail is left to the drop itself.
  const enum_sql_command command = thd->lex->sql_command;
  const bool drops = command == SQLCOM_DROP_TABLE || command == SQLCOM_DROP_DB;
  Result<CatalogEntry> entry =
      drops ? LookUpBestEffort(thd, base) : LookUpBlocking(thd, base, Need::kToFind);
  // A server on its own has files for every table that it made.
  if (!entry && !TheDatabase().shared()) return false;
  if (!entry) return Fail(entry.error());
  // The primary logs the rows of a new table before it describes the table.
  if (!entry->description && (entry->tombstoned || entry->ddl_locked) && SkipsChanges(thd)) {
    CB_TRY(MakeStandIn(thd, share));
    return true;
  }

  if (!entry->description) return false;
  CB_ASSIGN(const CatalogEntry found,
            FollowLink(thd, *entry, drops ? "" : entry->description->link));
  CB_ASSIGN(const bool has_database, EnsureDatabase(base));
  if (has_database) CB_TRY(Materialize(thd, share, *found.description));
  return has_database;
}

int DiscoverTable(handlerton* /*hton*/, THD* thd, TABLE_SHARE* share) {
  const Result<bool> found = Guarded([&] { return Discover(thd, *share); });
  if (found) return *found ? 0 : HA_ERR_NO_SUCH_TABLE;
  Raise(found.error(), Subject(*share));
  return HA_ERR_GENERIC;
}

// The server asks this when it has no .frm file, and when it has one of this engine.
int DiscoverExistence(handlerton* /*hton*/, const char* database, const char* table) {
  const Result<bool> exists = Guarded([&]() -> Result<bool> {
    THD* const thd = current_thd;
    const std::string base = StoredName(database, table);
    const bool has_file = access((PathOf(base) + ".frm").c_str(), F_OK) == 0;

    const CatalogEntry entry = LookUpBestEffort(thd, base);
    if (SkipsChanges(thd) && (entry.description || entry.tombstoned || entry.ddl_locked))
      return SeemsToExist(thd, base);
    return entry.description || (has_file && !entry.tombstoned);
  });
  return exists.value_or(false) ? 1 : 0;
}

int DiscoverNames(handlerton* /*hton*/, DiscoveredDatabase* database, MY_DIR* /*files*/,
                  handlerton::discovered_list* list) {
  const Status listed = Guarded([&]() -> Status {
    const std::string prefix = StoredName(database->str, "");
    if (TheEngine().recovering || !IsDiscoverable(prefix) || SkipsChanges(current_thd)) return {};
    CB_ASSIGN(const db::Snapshot state,
              TheDatabase().SyncBestEffort(current_thd->lex->sql_command == SQLCOM_SHOW_TABLES));

    const auto add = [&](const std::string& base, const auto& /*value*/) {
      if (base.starts_with(prefix) && LookUpCached(*state, base).description)
        list->add_file(base.c_str() + prefix.size());
    };
    state->described.ForEach(add);
    state->ddl_locks.ForEach([&](const std::string& base, const db::DdlLock& ddl_lock) {
      if (state->described.Find(base) == nullptr) add(base, ddl_lock);
    });
    return {};
  });
  if (!listed && TheDatabase().shared()) {
    Warn(current_thd, "other servers' tables may be left out: " + listed.error().message);
  }
  return 0;
}

// To discover a table anew, the server waits until nobody has it open, its own session included.
Failure Outdated(THD* thd, const TABLE_SHARE& share) {
  for (ulong i = 0; i < thd->handler_tables_hash.records; ++i) {
    const auto* handler =
        reinterpret_cast<const SQL_HANDLER*>(my_hash_element(&thd->handler_tables_hash, i));
    if (handler->table != nullptr && handler->table->s == &share)
      return Fail(ErrorCode::kRefused,
                  "another server has changed the table; close this session's HANDLER on it");
  }
  return db::TableChanged();
}

}  // namespace

void InstallDiscovery(handlerton& hton) {
  hton.discover_table = DiscoverTable;
  hton.discover_table_existence = DiscoverExistence;
  hton.discover_table_names = DiscoverNames;
}

Result<std::uint64_t> CheckCurrent(THD* thd, const TABLE_SHARE& share, const std::string& base) {
  CB_ASSIGN(CatalogEntry entry, LookUpBlocking(thd, base, Need::kToOpen));
  if (entry.tombstoned) return Outdated(thd, share);
  const std::string link = entry.description
                               ? entry.description->link
                               : std::string(share.connect_string.str, share.connect_string.length);
  const bool can_discover = entry.description != nullptr;
  CB_ASSIGN(entry, FollowLink(thd, entry, link));
  if (!entry.Outdates(share)) return entry.as_of;
  if (can_discover) return Outdated(thd, share);
  return Fail(ErrorCode::kUnreachable, "the link is not in the store yet; retry");
}

Status Materialize(THD* thd, TABLE_SHARE& share, const db::Description& description) {
  const auto bytes = [](const std::string& text) {
    return text.empty() ? nullptr : reinterpret_cast<const uchar*>(text.data());
  };
  const std::string path = share.normalized_path.str;
  // Not left to the server, which would write the .frm file first.
  CB_TRY(WriteDefinitionFiles(path, description));
  // In a CREATE, the server has put the statement's options here. It crashes if it reads those of
  // the definition into a list that is not empty.
  share.option_list = nullptr;
  if (share.init_from_binary_frm_image(thd, false, bytes(description.frm), description.frm.size(),
                                       bytes(description.par), description.par.size()) == 0) {
    return {};
  }
  RemoveDefinitionFiles(path);
  return Fail(ErrorCode::kUnsupported,
              "this server cannot use the table's definition; check its version and plugins "
              "against those of the server that made the table");
}

}  // namespace coldbase::mariadb
