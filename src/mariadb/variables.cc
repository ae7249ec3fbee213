#include "mariadb/variables.h"

#include <array>
#include <filesystem>

#include "base/durable_file.h"
#include "base/log.h"
#include "mariadb/cluster_check.h"
#include "mariadb/table_options.h"

namespace coldbase::mariadb {
namespace {

constexpr ulonglong kMebibyte = 1 << 20;

db::Settings settings;
db::Settings link_settings;
void (*after_update)() = nullptr;

char* uri = nullptr;
char* store_namespace = nullptr;
my_bool shared = 0;
my_bool read_only = 0;
ulong replica_changes = 0;
my_bool allow_plaintext = 0;
my_bool history = 0;
char* history_follow_deletes = nullptr;
char* history_overwrite = nullptr;
char* history_accept = nullptr;
ulonglong drop_retention = 0;
ulonglong orphan_retention = 0;
my_bool sync_writes = 1;
ulonglong timeout = 0;
ulonglong cache_size = 0;
ulonglong page_size = 0;
ulonglong write_buffer_size = 0;
ulonglong memory_table_size = 0;
ulonglong reclaim_delay = 0;

void CopyToSettings() {
  settings.timeout_ms = link_settings.timeout_ms = timeout * 1000;
  settings.cache_bytes = link_settings.cache_bytes = cache_size;
  settings.page_bytes = page_size;
  settings.drop_retention_ms = drop_retention * 1000;
  settings.orphan_retention_ms = orphan_retention * 1000;
  settings.write_buffer_bytes = write_buffer_size;
  settings.memtable_bytes = memory_table_size;
  settings.reclaim_delay_ms = reclaim_delay * 1000;
}

void Update(THD* /*thd*/, st_mysql_sys_var* /*variable*/, void* target, const void* value) {
  *static_cast<ulonglong*>(target) = *static_cast<const ulonglong*>(value);
  CopyToSettings();
  after_update();
}

std::array<const char*, 4> choice_names{"AUTO", "SKIP", "APPLY", nullptr};
TYPELIB choices{choice_names.size() - 1, "", choice_names.data(), nullptr};

constexpr int kAtStart = PLUGIN_VAR_RQCMDARG | PLUGIN_VAR_READONLY;
constexpr int kSwitchAtStart = PLUGIN_VAR_OPCMDARG | PLUGIN_VAR_READONLY;

MYSQL_SYSVAR_STR(uri, uri, kAtStart,
                 "The cluster: hbase+zk://host:2181[,host...]/hbase or "
                 "hbase+rpc://host:16000[,host...]. Empty: a file in the data directory",
                 nullptr, nullptr, "");
MYSQL_SYSVAR_STR(namespace, store_namespace, kAtStart, "The HBase namespace that holds the tables",
                 nullptr, nullptr, "coldbase");
MYSQL_SYSVAR_BOOL(shared, shared, kSwitchAtStart, "Other servers use the namespace too", nullptr,
                  nullptr, 0);
MYSQL_SYSVAR_BOOL(read_only, read_only, kSwitchAtStart, "Read the namespace, and never write to it",
                  nullptr, nullptr, 0);
MYSQL_SYSVAR_ENUM(
    replica_changes, replica_changes, kAtStart,
    "Whether replication changes HBASE tables. AUTO skips them if the store is shared or read-only",
    nullptr, nullptr, 0, &choices);
MYSQL_SYSVAR_BOOL(allow_plaintext, allow_plaintext, PLUGIN_VAR_OPCMDARG,
                  "Take rows that InnoDB or Aria would encrypt, and store them in the clear",
                  nullptr, nullptr, 0);
MYSQL_SYSVAR_BOOL(history, history, kSwitchAtStart,
                  "Be a history replica, which keeps what its primary removes", nullptr, nullptr,
                  0);
MYSQL_SYSVAR_STR(history_follow_deletes, history_follow_deletes, kAtStart,
                 "The tables in which a history replica follows the application's deletes, as LIKE "
                 "patterns with commas between: shop.cart,tmp.%",
                 nullptr, nullptr, "");
MYSQL_SYSVAR_STR(history_overwrite, history_overwrite, kAtStart,
                 "The tables in which a history replica changes a row even if it differs from the "
                 "primary's, as LIKE patterns with commas between",
                 nullptr, nullptr, "");
MYSQL_SYSVAR_STR(history_accept, history_accept, PLUGIN_VAR_NOCMDOPT | PLUGIN_VAR_MEMALLOC,
                 "The GTID of a statement that a history replica is to run, though kept values may "
                 "be lost",
                 nullptr, nullptr, "");
MYSQL_SYSVAR_ULONGLONG(drop_retention, drop_retention, PLUGIN_VAR_RQCMDARG,
                       "Seconds for which a dropped table can be brought back", nullptr, Update,
                       86'400, 0, 315'360'000, 1);
MYSQL_SYSVAR_ULONGLONG(orphan_retention, orphan_retention, PLUGIN_VAR_RQCMDARG,
                       "Seconds for which blocks that the journal does not explain are kept",
                       nullptr, Update, 604'800, 0, 315'360'000, 1);
MYSQL_SYSVAR_BOOL(sync, sync_writes, kSwitchAtStart,
                  "Have HBase sync its log before a write counts as done. When OFF, a power cut "
                  "can lose committed rows",
                  nullptr, nullptr, 1);
MYSQL_SYSVAR_ULONGLONG(timeout, timeout, PLUGIN_VAR_RQCMDARG,
                       "Seconds that a statement waits for the store before it fails", nullptr,
                       Update, 30, 1, 86'400, 1);
MYSQL_SYSVAR_ULONGLONG(cache_size, cache_size, PLUGIN_VAR_RQCMDARG,
                       "Bytes of memory for recently read blocks", nullptr, Update, 128 * kMebibyte,
                       0, ULONGLONG_MAX, 1);
MYSQL_SYSVAR_ULONGLONG(page_size, page_size, PLUGIN_VAR_RQCMDARG,
                       "Bytes of a column that new blocks compress together", nullptr, Update,
                       kMebibyte / 64, 16, 4 * kMebibyte, 1);
MYSQL_SYSVAR_ULONGLONG(write_buffer_size, write_buffer_size, PLUGIN_VAR_RQCMDARG,
                       "Bytes of changes that one transaction holds in memory before it writes "
                       "them to the store",
                       nullptr, Update, 64 * kMebibyte, kMebibyte / 16, 16'384 * kMebibyte, 1);
MYSQL_SYSVAR_ULONGLONG(memory_table_size, memory_table_size, PLUGIN_VAR_RQCMDARG,
                       "Bytes of memory for committed changes that are not yet in blocks", nullptr,
                       Update, 64 * kMebibyte, kMebibyte / 16, 1'024 * kMebibyte, 1);
MYSQL_SYSVAR_ULONGLONG(reclaim_delay, reclaim_delay, PLUGIN_VAR_RQCMDARG,
                       "Seconds that replaced blocks stay, for readers on other servers", nullptr,
                       Update, 300, 0, 31'536'000, 1);
MYSQL_THDVAR_ULONG(lock_wait_timeout, PLUGIN_VAR_RQCMDARG,
                   "Seconds that a statement waits for a row lock", nullptr, nullptr, 50, 0,
                   100'000'000, 1);
MYSQL_THDVAR_BOOL(commit_to_blocks, PLUGIN_VAR_OPCMDARG,
                  "Write even small commits as blocks, so that reading them back tests the store",
                  nullptr, nullptr, 0);
MYSQL_THDVAR_BOOL(row_locks, PLUGIN_VAR_OPCMDARG,
                  "Lock rows. When OFF, whole tables are locked, which makes a load faster",
                  nullptr, nullptr, 1);
std::array<const char*, 6> tier_names{"ALL", "HOT", "COLD", "FIRST_HOT", "FIRST_COLD", nullptr};
TYPELIB tiers{tier_names.size() - 1, "", tier_names.data(), nullptr};

// A global value would hide rows from the application.
int CheckTier(THD* thd, st_mysql_sys_var* /*variable*/, void* save, st_mysql_value* value) {
  std::array<char, 16> buffer{};
  int length = buffer.size();
  const char* const name = value->val_str(value, buffer.data(), &length);
  const int number =
      name == nullptr ? 0
                      : find_type(std::string(name, length).c_str(), &tiers, FIND_TYPE_NO_PREFIX);
  *static_cast<ulong*>(save) = std::max(number, 1) - 1;
  const auto is_global = [](set_var_base& assignment) {
    return assignment.is_system() && static_cast<set_var&>(assignment).type == OPT_GLOBAL;
  };
  for (set_var_base& assignment : thd->lex->var_list) {
    if (number > 1 && is_global(assignment)) return 1;
  }
  return number == 0 ? 1 : 0;
}

MYSQL_THDVAR_ENUM(tier, PLUGIN_VAR_NOCMDOPT,
                  "Which rows of tiered tables this session's SELECT statements see", CheckTier,
                  nullptr, 0, &tiers);
MYSQL_THDVAR_BOOL(pushdown, PLUGIN_VAR_OPCMDARG,
                  "Filter, count and sum rows inside the engine where that gives the same answer",
                  nullptr, nullptr, 1);

}  // namespace

st_mysql_sys_var** SystemVariables(st_mysql_sys_var* takeover, void (*on_update)()) {
  after_update = on_update;
  static auto variables = std::to_array<st_mysql_sys_var*>({MYSQL_SYSVAR(uri),
                                                            MYSQL_SYSVAR(namespace),
                                                            MYSQL_SYSVAR(shared),
                                                            MYSQL_SYSVAR(read_only),
                                                            MYSQL_SYSVAR(replica_changes),
                                                            MYSQL_SYSVAR(allow_plaintext),
                                                            MYSQL_SYSVAR(history),
                                                            MYSQL_SYSVAR(history_follow_deletes),
                                                            MYSQL_SYSVAR(history_overwrite),
                                                            MYSQL_SYSVAR(history_accept),
                                                            MYSQL_SYSVAR(drop_retention),
                                                            MYSQL_SYSVAR(orphan_retention),
                                                            takeover,
                                                            MYSQL_SYSVAR(sync),
                                                            MYSQL_SYSVAR(timeout),
                                                            MYSQL_SYSVAR(cache_size),
                                                            MYSQL_SYSVAR(page_size),
                                                            MYSQL_SYSVAR(write_buffer_size),
                                                            MYSQL_SYSVAR(memory_table_size),
                                                            MYSQL_SYSVAR(reclaim_delay),
                                                            MYSQL_SYSVAR(lock_wait_timeout),
                                                            MYSQL_SYSVAR(commit_to_blocks),
                                                            MYSQL_SYSVAR(row_locks),
                                                            MYSQL_SYSVAR(pushdown),
                                                            MYSQL_SYSVAR(tier),
                                                            AllowUnsafeClusterVariable(),
                                                            DefaultLayoutVariable(),
                                                            nullptr});
  return variables.data();
}

store::Location StoreLocation() {
  return {.hbase_uri = uri == nullptr ? "" : uri,
          .hbase_namespace = store_namespace == nullptr ? "" : store_namespace,
          .embedded_file = std::filesystem::path(mysql_real_data_home) / "coldbase.sqlite",
          .sync_writes = sync_writes != 0,
          .read_only = read_only != 0};
}

const db::Settings& LoadSettings(ThreadPool* pool, const db::OlderFormat& older_format) {
  CopyToSettings();
  settings.pool = link_settings.pool = pool;
  settings.shared = shared != 0;
  settings.read_only = read_only != 0;
  // An embedded store is private, because a copy of the data directory gets a copy of the store.
  // But if the store's file is a symbolic link, both directories lead to the same store.
  const store::Location location = StoreLocation();
  settings.private_store =
      location.hbase_uri.empty() && !std::filesystem::is_symlink(location.embedded_file);
  settings.sql_server = [] {
    return static_cast<std::uint32_t>(global_system_variables.server_id);
  };
  settings.older_format = link_settings.older_format = &older_format;
  link_settings.read_only = true;
  link_settings.background = false;
  return settings;
}

const db::Settings& LinkSettings() { return link_settings; }

ReplicaChanges ReplicaChangesChoice() { return static_cast<ReplicaChanges>(replica_changes); }

bool AllowsPlaintext() { return allow_plaintext != 0; }

bool IsHistoryReplica() { return history != 0; }

Status RememberHistoryReplica() {
  const std::filesystem::path mark =
      std::filesystem::path(mysql_real_data_home) / "coldbase.history";
  if (!std::filesystem::exists(mark)) return history != 0 ? ReplacePlainFile(mark, "") : Status();
  if (std::exchange(history, 1) == 0)
    Log(LogLevel::kWarning,
        "hbase_history stays ON, since this server has kept history. To end that, delete " +
            mark.string());
  return {};
}

std::string_view FollowedDeletes() {
  return history_follow_deletes == nullptr ? "" : history_follow_deletes;
}

std::string_view OverwrittenTables() {
  return history_overwrite == nullptr ? "" : history_overwrite;
}

std::string AcceptedGtid() {
  std::array<char, 64> gtid{};
  mysql_mutex_lock(&LOCK_global_system_variables);
  if (history_accept != nullptr) strmake(gtid.data(), history_accept, gtid.size() - 1);
  mysql_mutex_unlock(&LOCK_global_system_variables);
  return gtid.data();
}

std::chrono::seconds LockWaitTimeout(THD* thd) {
  // The server implements NOWAIT and WAIT n by setting its own lock_wait_timeout for the statement,
  // so that variable limits the wait too.
  return std::chrono::seconds(
      std::min(THDVAR(thd, lock_wait_timeout), thd->variables.lock_wait_timeout));
}

bool CommitsToBlocks(THD* thd) { return THDVAR(thd, commit_to_blocks) != 0; }

TierChoice TierChoiceOf(THD* thd) {
  static constexpr std::array<TierChoice, 5> kChoices{{{VisibleTier::kAll, false},
                                                       {VisibleTier::kHot, false},
                                                       {VisibleTier::kCold, false},
                                                       {VisibleTier::kHot, true},
                                                       {VisibleTier::kCold, true}}};
  return kChoices.at(THDVAR(thd, tier));
}

bool PushesDown(THD* thd) { return THDVAR(thd, pushdown) != 0; }

bool TakesRowLocks(THD* thd) { return THDVAR(thd, row_locks) != 0; }

}  // namespace coldbase::mariadb
