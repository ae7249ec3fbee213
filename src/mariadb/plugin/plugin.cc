// The plugin's declaration, start and end.
#include <fmt/core.h>

#include "base/guard.h"
#include "base/log.h"
#include "mariadb/cluster_check.h"
#include "mariadb/ddl/create.h"
#include "mariadb/ddl/online_copy.h"
#include "mariadb/ddl/partition_recovery.h"
#include "mariadb/ddl/shadow_guard.h"
#include "mariadb/disk_space.h"
#include "mariadb/engine.h"
#include "mariadb/errors.h"
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/statements.h"
#include "mariadb/plugin/backup.h"
#include "mariadb/plugin/monitoring.h"
#include "mariadb/plugin/table_views.h"
#include "mariadb/plugin/transaction_hooks.h"
#include "mariadb/sharing/discovery.h"
#include "mariadb/sharing/eviction.h"
#include "mariadb/sharing/frm.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/sharing/replica_ddl.h"
#include "mariadb/table_options.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/backup_links.h"
#include "mariadb/workarounds/statement_hook.h"
#include "mariadb/workarounds/tc_log.h"
#include "table/open_database.h"
#include "upgrade/local_files.h"

namespace coldbase::mariadb {
namespace {

void WriteToErrorLog(LogLevel level, std::string_view message) {
  const auto print = level == LogLevel::kInfo      ? sql_print_information
                     : level == LogLevel::kWarning ? sql_print_warning
                                                   : sql_print_error;
  print("HBASE: %.*s", static_cast<int>(message.size()), message.data());
}

handler* NewHandler(handlerton* hton, TABLE_SHARE* share, MEM_ROOT* memory) {
  ReadSourceWithLocks(current_thd);
  if (handler* stand_in = NewStandInHandler(hton, share, memory)) return stand_in;
  return new (memory) Handler(TheEngine(), share);
}

int DiscoverStructure(handlerton* /*hton*/, THD* thd, TABLE_SHARE* share, HA_CREATE_INFO* info) {
  const Status made = Guarded([&] { return CreateWithoutColumns(thd, *share, *info); });
  if (!made && !thd->is_error()) Raise(made.error(), "");
  return made ? 0 : HA_ERR_GENERIC;
}

// After a crash in an instant ALTER, the server asks whether to keep the new .frm file. It would
// otherwise do so, although the store may lack the proposal for the table or for a partition.
int KeepOldDefinition(handlerton* /*hton*/, const char* /*path*/, const LEX_CUSTRING* /*version*/,
                      ulonglong /*create_id*/) {
  return 1;
}

void DropDatabase(handlerton* /*hton*/, char* path) {
  // If a file stays, the server says that it cannot remove the folder.
  static_cast<void>(Guarded([&]() -> Status {
    RemoveStrayDefinitionFiles(path);
    return {};
  }));
}

int EndRecovery(handlerton* /*hton*/) {
  if (TheEngine().recovering) {
    for (const auto step : {FinishPartitionedAlters, UndoPartitionedCreates}) {
      if (const Status done = Guarded(step); !done) Log(LogLevel::kError, done.error().message);
    }
  }
  TheEngine().recovering = false;
  ReserveDiskSpace();
  TheDatabase().ddl_locks().Start(DescribeFromFiles);
  return 0;
}

void WarnOfEmbeddedTables(const store::Location& location) {
  const auto embedded = table::OpenDatabase(
      {.embedded_file = location.embedded_file, .read_only = true}, LinkSettings(), {});
  const Result<db::Snapshot> state = embedded ? (*embedded)->Sync() : Fail(embedded.error());
  if (!state || (*state)->names.size() == 0) return;
  TheEngine().embedded_remedy = fmt::format(
      "{} holds tables that are out of reach while hbase_uri is set. Move them with `coldbase "
      "store copy`, and then remove that file",
      location.embedded_file.string());
  Log(LogLevel::kWarning, TheEngine().embedded_remedy);
}

Status OpenDatabase() {
  CB_TRY(RestoreBackupFiles());
  CB_TRY(RememberHistoryReplica());
  if (IsHistoryReplica()) CB_TRY(StartHistoryFilter());
  const store::Location location = StoreLocation();
  // Most tasks wait for the store, so the pool has more threads than the machine has cores.
  TheEngine().pool =
      std::make_unique<ThreadPool>(std::max(16U, 2 * std::thread::hardware_concurrency()));
  TheEngine().embedded = location.hbase_uri.empty();
  const auto state_file = std::filesystem::path(mysql_real_data_home) / "coldbase.state";
  CB_TRY(upgrade::UpgradeLocalFiles(state_file));
  CB_ASSIGN(TheEngine().database,
            table::OpenDatabase(location, LoadSettings(TheEngine().pool.get()), state_file));
  if (TheEngine().embedded) {
    // With that flag the server never calls the engine's backup hooks, so it cannot refuse.
    TheEngine().embedded_remedy =
        "A backup that mariadb-backup made with --no-lock lacks the embedded store. If this server "
        "was restored from one, keep the original's coldbase.sqlite, and back it up again without "
        "that flag";
  } else {
    WarnOfEmbeddedTables(location);
  }
  return {};
}

int Initialize(void* argument) {
  SetLogSink(WriteToErrorLog);
  if (const Status opened = Guarded(OpenDatabase); !opened) {
    Log(LogLevel::kError, opened.error().message);
    return 1;
  }
  auto& hton = *static_cast<handlerton*>(argument);
  TheEngine().hton = &hton;
  TheEngine().recovering = mysqld_server_started == 0;
  hton.create = NewHandler;
  hton.discover_table_structure = DiscoverStructure;
  hton.flags = HTON_SUPPORTS_EXTENDED_KEYS | ReplicationFlags();
  if (!IsHistoryReplica() && (hton.flags & HTON_IGNORE_UPDATES) != 0)
    HookReplicatedStatements(PrepareReplicatedDdl);
  hton.show_status = ShowStatus;
  hton.table_options = TableOptions();
  hton.field_options = FieldOptions();
  hton.drop_database = DropDatabase;
  hton.create_partitioning_metadata = NotePartitionFiles;
  hton.check_version = KeepOldDefinition;
  hton.signal_ddl_recovery_done = EndRecovery;
  Handler::DeclareCosts(hton);
  InstallTransactionHooks(hton);
  InstallDiscovery(hton);
  InstallBackupHooks(hton);
  return 0;
}

// The server starts this plugin after every engine, and before its own recovery.
int InitializeView(void* argument) {
  if (TheEngine().recovering) CommitTransactionsInTcLog();
  return InitializeTablesView(argument);
}

int Finalize(void* /*argument*/) {
  TheLinks().CloseAll();
  TheEngine().database.reset();
  TheEngine().pool.reset();
  SetLogSink(nullptr);
  return 0;
}

st_mysql_storage_engine descriptor{MYSQL_HANDLERTON_INTERFACE_VERSION};
st_mysql_information_schema view_descriptor{MYSQL_INFORMATION_SCHEMA_INTERFACE_VERSION};

}  // namespace
}  // namespace coldbase::mariadb

// The server looks these symbols up by name.
#pragma GCC visibility push(default)
// clang-format off
maria_declare_plugin(hbase) {
  MYSQL_STORAGE_ENGINE_PLUGIN,
  &coldbase::mariadb::descriptor,
  "HBASE",
  "The Coldbase authors",
  "Keeps tables in Apache HBase, compressed by column",
  PLUGIN_LICENSE_GPL,
  coldbase::mariadb::Initialize,
  coldbase::mariadb::Finalize,
  0x0001,
  coldbase::mariadb::StatusVariables(),
  coldbase::mariadb::SystemVariables(),
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
}, {
  MYSQL_INFORMATION_SCHEMA_PLUGIN,
  &coldbase::mariadb::view_descriptor,
  "HBASE_TABLES",
  "The Coldbase authors",
  "The rows, runs and bytes of each HBASE table",
  PLUGIN_LICENSE_GPL,
  coldbase::mariadb::InitializeView,
  nullptr,
  0x0001,
  nullptr,
  nullptr,
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
}, {
  MYSQL_INFORMATION_SCHEMA_PLUGIN,
  &coldbase::mariadb::view_descriptor,
  "HBASE_REGIONS",
  "The Coldbase authors",
  "The HBase regions of each HBASE table, and their servers",
  PLUGIN_LICENSE_GPL,
  coldbase::mariadb::InitializeRegionsView,
  nullptr,
  0x0001,
  nullptr,
  nullptr,
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
}, {
  MYSQL_INFORMATION_SCHEMA_PLUGIN,
  &coldbase::mariadb::view_descriptor,
  "HBASE_DROPPED",
  "The Coldbase authors",
  "The dropped HBASE tables that can be brought back",
  PLUGIN_LICENSE_GPL,
  coldbase::mariadb::InitializeDroppedView,
  nullptr,
  0x0001,
  nullptr,
  nullptr,
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
}, {
  MYSQL_INFORMATION_SCHEMA_PLUGIN,
  &coldbase::mariadb::view_descriptor,
  "HBASE_CLUSTER",
  "The Coldbase authors",
  "Whether the HBase cluster is set up to survive a crash or a power cut",
  PLUGIN_LICENSE_GPL,
  coldbase::mariadb::InitializeClusterView,
  nullptr,
  0x0001,
  nullptr,
  nullptr,
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
}, {
  MYSQL_AUDIT_PLUGIN,
  coldbase::mariadb::EvictionDescriptor(),
  "HBASE_SHARING",
  "The Coldbase authors",
  "Forgets HBASE tables that another server has dropped or renamed",
  PLUGIN_LICENSE_GPL,
  nullptr,
  nullptr,
  0x0001,
  nullptr,
  nullptr,
  COLDBASE_VERSION,
  MariaDB_PLUGIN_MATURITY_EXPERIMENTAL
} maria_declare_plugin_end;
// clang-format on
#pragma GCC visibility pop
