// The plugin's declaration, start and end.
#include <fmt/core.h>

#include <cstdlib>

#include "base/guard.h"
#include "base/heap_trimmer.h"
#include "base/log.h"
#include "mariadb/handler/handler.h"
#include "mariadb/history_replica/statements.h"
#include "mariadb/plugin/backup.h"
#include "mariadb/plugin/cluster_view.h"
#include "mariadb/plugin/ddl_hooks.h"
#include "mariadb/plugin/monitoring.h"
#include "mariadb/plugin/table_views.h"
#include "mariadb/plugin/takeover.h"
#include "mariadb/plugin/the_engine.h"
#include "mariadb/plugin/tier_hooks.h"
#include "mariadb/plugin/transaction_hooks.h"
#include "mariadb/sharing/links.h"
#include "mariadb/sharing/replica.h"
#include "mariadb/sharing/replica_ddl.h"
#include "mariadb/table/table_name.h"
#include "mariadb/table_options.h"
#include "mariadb/tiered/hooks.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/backup_links.h"
#include "mariadb/workarounds/ddl_log.h"
#include "mariadb/workarounds/definition_files.h"
#include "mariadb/workarounds/online_copy.h"
#include "mariadb/workarounds/statement_hook.h"
#include "mariadb/workarounds/tc_log.h"
#include "table/open_database.h"
#include "upgrade/local_files.h"
#include "upgrade/store_upgrade.h"

namespace coldbase::mariadb {
namespace {

void WriteToErrorLog(LogLevel level, std::string_view message) {
  const auto print = level == LogLevel::kInfo      ? sql_print_information
                     : level == LogLevel::kWarning ? sql_print_warning
                                                   : sql_print_error;
  print("HBASE: %.*s", static_cast<int>(message.size()), message.data());
}

handler* NewHandler(handlerton* /*hton*/, TABLE_SHARE* share, MEM_ROOT* memory) {
  ReadSourceWithLocks(current_thd);
  if (handler* stand_in = NewStandInHandler(TheEngine(), share, memory)) return stand_in;
  return new (memory) Handler(TheEngine(), share);
}

void WarnOfEmbeddedTables(const store::Location& location) {
  const auto embedded = table::OpenDatabase(
      {.embedded_file = location.embedded_file, .read_only = true}, LinkSettings(), {});
  const Result<db::Snapshot> state = embedded ? (*embedded)->Sync() : Fail(embedded.error());
  if (!state || (*state)->sql_tables.size() == 0) return;
  TheEngine().embedded_remedy = fmt::format(
      "{} holds tables that are out of reach while hbase_uri is set. Move them with `coldbase "
      "store copy`, and then remove that file",
      location.embedded_file.string());
  Log(LogLevel::kWarning, TheEngine().embedded_remedy);
}

// DDL that an older release left unfinished can be recovered only by that release. If the engine
// merely failed to start, the server would run its DDL recovery without the engine, and then
// discard its DDL log. So the process exits here, and leaves the files as the crash left them.
Status CheckUpgradeIsPossible(const std::filesystem::path& state_file) {
  bool recovers = false;
  if (mysqld_server_started == 0) {
    CB_ASSIGN(recovers, DdlLogHasUnfinishedStatement());
  }
  Status finished = upgrade::CheckDdlIsFinished(state_file, recovers);
  if (finished || !recovers) return finished;
  Log(LogLevel::kError, finished.error().message);
  std::_Exit(EXIT_FAILURE);
}

void StartHeapTrimmer() {
  TheEngine().heap_trimmer.emplace(
      [trimmer = std::make_shared<HeapTrimmer>()](const std::stop_token& /*stop*/) -> Result<bool> {
        // Requests would not do as a sign of work, because an idle server renews its lease.
        const db::Snapshot state = TheDatabase().Current();
        const db::BlockCache& cache = TheDatabase().runs().reader().cache();
        trimmer->Poll((state ? state->number : 0) + cache.misses() + cache.bytes() +
                      TheDatabase().write_budget().bytes());
        return false;
      });
}

Status OpenDatabase() {
  CB_TRY(RestoreBackupFiles());
  CB_TRY(RememberHistoryReplica());
  if (IsHistoryReplica()) CB_TRY(StartHistoryFilter());
  const store::Location location = StoreLocation();
  // Most tasks wait for the store, so the pool has more threads than the machine has cores.
  TheEngine().pool =
      std::make_unique<ThreadPool>(std::max(16U, 2 * std::thread::hardware_concurrency()));
  TheEngine().links = std::make_shared<Links>();
  TheEngine().embedded = location.hbase_uri.empty();
  const auto state_file = std::filesystem::path(mysql_real_data_home) / "coldbase.state";
  CB_TRY(CheckUpgradeIsPossible(state_file));
  CB_TRY(upgrade::UpgradeLocalFiles(state_file));
  static const auto kOlderFormat = upgrade::NewFormat1Support(
      [](const std::string& name) { return ReadDictionaryEntry(PathOf(name)); });
  const db::Settings& settings = LoadSettings(TheEngine().pool.get(), *kOlderFormat);
  CB_ASSIGN(TheEngine().database, table::OpenDatabase(location, settings, state_file));
  if (TheEngine().embedded) {
    // With --no-lock the server never calls the engine's backup hooks, so the engine cannot refuse
    // such a backup. It can only give this hint when a table turns out to be missing.
    TheEngine().embedded_remedy =
        "A backup that mariadb-backup made with --no-lock lacks the embedded store. If this server "
        "was restored from one, keep the original's coldbase.sqlite, and back it up again without "
        "that flag";
  } else {
    WarnOfEmbeddedTables(location);
  }
  StartHeapTrimmer();
  return {};
}

// The hook outlives the plugin, which may have been uninstalled.
void BeforeReplicatedStatement(THD* thd) {
  Engine& engine = TheEngine();
  if (!engine.database) return;
  if ((engine.hton->flags & HTON_IGNORE_UPDATES) != 0) PrepareReplicatedDdl(engine, thd);
  if (engine.tiering) SkipStartOfTieredAlter(thd);
}

int Initialize(void* argument) {
  SetLogSink(WriteToErrorLog);
  if (const Status opened = CatchExceptions(OpenDatabase); !opened) {
    Log(LogLevel::kError, opened.error().message);
    return 1;
  }
  auto& hton = *static_cast<handlerton*>(argument);
  TheEngine().hton = &hton;
  TheEngine().recovering = mysqld_server_started == 0;
  hton.create = NewHandler;
  hton.flags = HTON_SUPPORTS_EXTENDED_KEYS | ReplicationFlags(TheEngine());
  if (!IsHistoryReplica()) HookReplicatedStatements(BeforeReplicatedStatement);
  hton.show_status = ShowStatus;
  hton.table_options = TableOptions();
  hton.field_options = FieldOptions();
  Handler::DeclareCosts(hton);
  InstallTransactionHooks(hton);
  InstallDdlHooks(hton);
  InstallBackupHooks(hton);
  hton.pre_shutdown = StopTiering;
  return 0;
}

// The server starts the HBASE_TABLES plugin after every engine, and before its own crash recovery.
// That is the moment that CommitTransactionsInTcLog and the hooks into InnoDB need.
int InitializeView(void* argument) {
  if (TheEngine().recovering) CommitTransactionsInTcLog();
  StartTiering();
  return InitializeTablesView(argument);
}

void ShrinkCache() {
  if (TheEngine().database) TheDatabase().runs().reader().cache().Shrink();
}

int Finalize(void* /*argument*/) {
  StopTiering();
  TheEngine().heap_trimmer.reset();
  TheEngine().tiering.reset();
  TheEngine().links.reset();
  TheEngine().database.reset();
  TheEngine().pool.reset();
  SetLogSink(nullptr);
  return 0;
}

st_mysql_storage_engine descriptor{MYSQL_HANDLERTON_INTERFACE_VERSION};
st_mysql_information_schema view_descriptor{MYSQL_INFORMATION_SCHEMA_INTERFACE_VERSION};

// No name may begin with "hbase". The server starts functions before engines, and would take the
// option --plugin-hbase for an abbreviation of the function's own.
st_maria_plugin FunctionPlugin(Plugin_function* function, const char* name, const char* purpose) {
  return {.type = MariaDB_FUNCTION_PLUGIN,
          .info = function,
          .name = name,
          .author = "The Coldbase authors",
          .descr = purpose,
          .license = PLUGIN_LICENSE_GPL,
          .version = 0x0001,
          .version_info = COLDBASE_VERSION,
          .maturity = MariaDB_PLUGIN_MATURITY_EXPERIMENTAL};
}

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
  coldbase::mariadb::SystemVariables(coldbase::mariadb::TakeoverVariable(),
                                     coldbase::mariadb::ShrinkCache),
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
},
coldbase::mariadb::FunctionPlugin(coldbase::mariadb::MarkDescriptor(), "COLDBASE_TIERED",
                                  "Marks an InnoDB table as tiered"),
coldbase::mariadb::FunctionPlugin(coldbase::mariadb::PickDescriptor(), "COLDBASE_PICK",
                                  "Picks a row of a tiered table for the next move"),
coldbase::mariadb::FunctionPlugin(coldbase::mariadb::MoveDescriptor(), "COLDBASE_MOVE",
                                  "Moves the picked rows of a tiered table to the other tier"),
coldbase::mariadb::FunctionPlugin(coldbase::mariadb::AdoptDescriptor(), "COLDBASE_ADOPT",
                                  "Adds another table's rows to a tiered table's cold rows"),
coldbase::mariadb::FunctionPlugin(coldbase::mariadb::TierStatusDescriptor(), "COLDBASE_TIER_STATUS",
                                  "Describes the cold part of a tiered table")
maria_declare_plugin_end;
// clang-format on
#pragma GCC visibility pop
