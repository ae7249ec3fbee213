#include "mariadb/sharing/discovery.h"

#include <filesystem>

#include "mariadb/sharing/catalog_lookup.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/sharing/replica_ddl.h"
#include "mariadb/table/table_name.h"
#include "mariadb/workarounds/definition_files.h"

namespace coldbase::mariadb {
namespace {

// For a link, replaces the entry's definition with the newest one of the linked table. `as_of` then
// counts in the linked table's journal.
Result<CatalogEntry> FollowLink(Session& session, CatalogEntry entry, const std::string& link) {
  if (link.empty()) return entry;
  Links& links = *session.engine().links;
  CB_ASSIGN(const LinkTarget target, links.Find(link));
  entry.as_of = 0;
  if (const db::Snapshot before = target.database->Current()) entry.as_of = before->number;
  CB_ASSIGN(entry.definition,
            session.Try([&] { return links.ReadDefinition(link, session.LockWait()); }));
  const db::Snapshot state = target.database->Current();
  const auto newest = state->FindDefinition(target.name);
  if (newest && newest->version == entry.definition->version) entry.as_of = state->number;
  return entry;
}

// Returns whether the table's database exists now. A running replica makes no database, because the
// primary's CREATE DATABASE may still be on its way, and would then fail.
Result<bool> EnsureDatabase(const std::string& name) {
  const std::filesystem::path directory = std::filesystem::path(PathOf(name)).parent_path();
  if (std::filesystem::is_directory(directory)) return true;
  if (IsReplicating()) return false;
  if (my_mkdir(directory.c_str(), 0777, 0) == 0 || std::filesystem::is_directory(directory))
    return true;
  return Fail(ErrorCode::kRefused, "cannot make the directory " + directory.string());
}

// A RENAME locks all of its names at its first step, which hides them from lookups in the catalog.
// Its tables may have no files on this server yet.
bool IsInRunningRename(Session& session, const std::string& name) {
  const auto& ddl = session.ddl();
  return ddl && ddl->kind() == db::DdlKind::kRename && ddl->HasTable(name);
}

}  // namespace

Result<bool> DiscoverTable(Session& session, TABLE_SHARE& share) {
  THD* const thd = session.thd();
  const std::string name = TableName(share.normalized_path.str, session.database().server()).table;
  // After each step of a RENAME, MariaDB 11.8 reads the table's definition into a share that it
  // does not keep, and takes the step back if it finds none. It only looks for VECTOR indexes. It
  // looks again as it takes steps back, where a stand-in would replace the statement's error.
  if (share.tmp_table != NO_TMP_TABLE && !thd->is_error() && IsInRunningRename(session, name)) {
    CB_TRY(MakeStandIn(thd, share));
    return true;
  }
  // MariaDB 11.8 discovers a table in order to drop it, and if the discovery fails it reports the
  // table as dropped. So whatever can fail is left to the drop itself.
  const enum_sql_command command = thd->lex->sql_command;
  const bool drops = command == SQLCOM_DROP_TABLE || command == SQLCOM_DROP_DB;
  Result<CatalogEntry> entry =
      drops ? LookUpBestEffort(session, name) : LookUpBlocking(session, name, Need::kToFind);
  // A server that has the store to itself has files for all its tables, so an outage hides none.
  if (!entry && !session.database().shared()) return false;
  if (!entry) return Fail(entry.error());
  // A replica may get the events of a table that has been dropped since. It may also get those of
  // a new table early, because the primary logs a CREATE ... SELECT before it publishes the table.
  if (!entry->definition && (entry->tombstoned || entry->ddl_locked) &&
      SkipsChanges(session.engine(), thd)) {
    CB_TRY(MakeStandIn(thd, share));
    return true;
  }

  if (!entry->definition) return false;
  CB_ASSIGN(const CatalogEntry found,
            FollowLink(session, *entry, drops ? "" : entry->definition->link));
  CB_ASSIGN(const bool has_database, EnsureDatabase(name));
  if (has_database) CB_TRY(InstallDefinition(thd, share, *found.definition));
  return has_database;
}

bool DiscoverExistence(Session& session, const char* database, const char* table) {
  const std::string name = StoredName(database, table);
  if (IsInRunningRename(session, name)) return true;
  std::error_code unreadable;
  const bool has_file = std::filesystem::exists(PathOf(name) + ".frm", unreadable);
  const CatalogEntry entry = LookUpBestEffort(session, name);
  if (SkipsChanges(session.engine(), session.thd()) &&
      (entry.definition || entry.tombstoned || entry.ddl_locked)) {
    return ExistsForReplicatedDdl(session, name);
  }
  return entry.definition || (has_file && !entry.tombstoned);
}

Status DiscoverNames(Engine& engine, THD* thd, const char* database,
                     handlerton::discovered_list& list) {
  const std::string prefix = StoredName(database, "");
  if (engine.recovering || !IsDiscoverable(prefix) || SkipsChanges(engine, thd)) return {};
  CB_ASSIGN(const db::Snapshot state,
            engine.database->SyncBestEffort(thd->lex->sql_command == SQLCOM_SHOW_TABLES));
  state->sql_tables.ForEach([&](const std::string& name, const auto& /*table*/) {
    if (name.starts_with(prefix) && IsDiscoverable(name) &&
        LookUpCached(*state, engine.database->server(), name).definition) {
      list.add_file(name.c_str() + prefix.size());
    }
  });
  return {};
}

Failure OutdatedError(THD* thd, const TABLE_SHARE& share) {
  // To discover a table anew, the server waits until no session has the table open. A session that
  // has it open through HANDLER would wait for itself.
  for (ulong i = 0; i < thd->handler_tables_hash.records; ++i) {
    const auto* handler =
        reinterpret_cast<const SQL_HANDLER*>(my_hash_element(&thd->handler_tables_hash, i));
    if (handler->table != nullptr && handler->table->s == &share)
      return Fail(ErrorCode::kRefused,
                  "another server has changed the table; close this session's HANDLER on it");
  }
  // The server would take the source of a CREATE TABLE for the new table. With IF NOT EXISTS it
  // would then report success, and create nothing.
  if (thd->lex->sql_command == SQLCOM_CREATE_TABLE && !thd->lex->create_info.or_replace()) {
    return Fail(ErrorCode::kRefused,
                "another server has changed the table; SELECT from it once, and then retry");
  }
  return db::TableChanged();
}

Result<std::uint64_t> CheckCurrent(Session& session, const TABLE_SHARE& share,
                                   const std::string& name) {
  CB_ASSIGN(CatalogEntry entry, LookUpBlocking(session, name, Need::kToOpen));
  if (entry.tombstoned) return OutdatedError(session.thd(), share);
  const std::string link = entry.definition
                               ? entry.definition->link
                               : std::string(share.connect_string.str, share.connect_string.length);
  const bool can_discover = entry.definition != nullptr;
  CB_ASSIGN(entry, FollowLink(session, entry, link));
  if (!entry.Outdates(share)) return entry.as_of;
  if (can_discover) return OutdatedError(session.thd(), share);
  return Fail(ErrorCode::kUnreachable, "the link is not in the store yet; retry");
}

Status InstallDefinition(THD* thd, TABLE_SHARE& share, const db::SqlDefinition& definition) {
  const auto bytes = [](const std::string& text) {
    return text.empty() ? nullptr : reinterpret_cast<const uchar*>(text.data());
  };
  const std::string path = share.normalized_path.str;
  CB_ASSIGN(const DefinitionFiles files, UnpackDefinition(definition));
  // The server could write the files, but would write the .frm file before the .par file.
  CB_TRY(WriteDefinitionFiles(path, files));
  // In a CREATE, the server has put the statement's options here. It crashes if it reads the
  // definition's options into a list that is not empty.
  share.option_list = nullptr;
  if (share.init_from_binary_frm_image(thd, false, bytes(files.frm), files.frm.size(),
                                       bytes(files.par), files.par.size()) == 0) {
    return {};
  }
  RemoveDefinitionFiles(path);
  return Fail(ErrorCode::kUnsupported,
              "this server cannot use the table's definition; check its version and plugins "
              "against those of the server that made the table");
}

}  // namespace coldbase::mariadb
