#include "mariadb/plugin/ddl_hooks.h"

#include "base/crash_point.h"
#include "base/guard.h"
#include "mariadb/ddl/create.h"
#include "mariadb/ddl/recovery.h"
#include "mariadb/ddl/statement.h"
#include "mariadb/disk_space.h"
#include "mariadb/errors.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/session.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/eviction.h"
#include "mariadb/workarounds/definition_files.h"
#include "mariadb/workarounds/shadow_guard.h"
#include "mariadb/workarounds/statement_audit.h"

namespace coldbase::mariadb {
namespace {

int OnDiscoverStructure(handlerton* /*hton*/, THD* thd, TABLE_SHARE* share, HA_CREATE_INFO* info) {
  const Status made = CatchExceptions(
      [&] { return CreateWithoutColumns(Session::Of(TheEngine(), thd), *share, *info); });
  if (!made && !thd->is_error()) Raise(made.error(), "");
  return made ? 0 : HA_ERR_GENERIC;
}

int OnDiscoverTable(handlerton* /*hton*/, THD* thd, TABLE_SHARE* share) {
  const Result<bool> found = CatchExceptions([&]() -> Result<bool> {
    if (TheEngine().recovering) return false;
    return DiscoverTable(Session::Of(TheEngine(), thd), *share);
  });
  if (found) return *found ? 0 : HA_ERR_NO_SUCH_TABLE;
  Raise(found.error(), Subject(*share));
  return HA_ERR_GENERIC;
}

int OnDiscoverExistence(handlerton* /*hton*/, const char* database, const char* table) {
  const Result<bool> exists = CatchExceptions([&]() -> Result<bool> {
    return DiscoverExistence(Session::Of(TheEngine(), current_thd), database, table);
  });
  return exists.value_or(false) ? 1 : 0;
}

int OnDiscoverNames(handlerton* /*hton*/, DiscoveredDatabase* database, MY_DIR* /*files*/,
                    handlerton::discovered_list* list) {
  const Status listed = CatchExceptions(
      [&] { return DiscoverNames(TheEngine(), current_thd, database->str, *list); });
  if (!listed && TheEngine().database->shared())
    Warn(current_thd, "other servers' tables may be left out: " + listed.error().message);
  return 0;
}

int OnPartitionFiles(const char* path, const char* /*old_path*/, chf_create_flags action) {
  if (action == CHF_RENAME_FLAG) CrashPoint("par-renamed");
  if (action != CHF_CREATE_FLAG) return 0;
  NoteShadowFilesWritten();
  // The copy is only a spare, so the statement goes on without it.
  static_cast<void>(CatchExceptions(
      [&] { return NotePartitionList(Session::Of(TheEngine(), current_thd), path); }));
  return 0;
}

// After a crash in an instant ALTER, the server asks whether the engine has the new definition. The
// store may lack the proposal for the table, or for one of its partitions, so the answer is no.
int OnCheckVersion(handlerton* /*hton*/, const char* /*path*/, const LEX_CUSTRING* /*version*/,
                   ulonglong /*create_id*/) {
  return 1;
}

void OnDropDatabase(handlerton* /*hton*/, char* path) {
  // If a file stays, the server itself reports that it cannot remove the directory.
  static_cast<void>(CatchExceptions([&]() -> Status {
    RemoveStrayDefinitionFiles(path);
    return {};
  }));
}

int OnDdlRecoveryDone(handlerton* /*hton*/) {
  static_cast<void>(CatchExceptions([]() -> Status {
    RecoverInterruptedDdl(*TheEngine().database);
    return {};
  }));
  TheEngine().recovering = false;
  ReserveDiskSpace(TheEngine());
  return 0;
}

void BeforeClientStatement(THD* thd, std::string_view query) {
  // After a failure, the worst is that the statement finds a name taken which is free.
  static_cast<void>(CatchExceptions([&] { return EvictDroppedTables(TheEngine(), thd, query); }));
}

}  // namespace

void InstallDdlHooks(handlerton& hton) {
  hton.discover_table_structure = OnDiscoverStructure;
  hton.discover_table = OnDiscoverTable;
  hton.discover_table_existence = OnDiscoverExistence;
  hton.discover_table_names = OnDiscoverNames;
  hton.create_partitioning_metadata = OnPartitionFiles;
  hton.check_version = OnCheckVersion;
  hton.drop_database = OnDropDatabase;
  hton.signal_ddl_recovery_done = OnDdlRecoveryDone;
}

st_mysql_audit* EvictionDescriptor() { return StatementAuditDescriptor<BeforeClientStatement>(); }

}  // namespace coldbase::mariadb
