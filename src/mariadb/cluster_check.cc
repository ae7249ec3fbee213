#include "mariadb/cluster_check.h"

#include <chrono>
#include <mutex>

#include "store/cluster_safety.h"

namespace coldbase::mariadb {
namespace {

// The verdict is cached, because ALTER TABLE asks for it once for each partition, and the
// `coldbase` command once for each table.
constexpr std::chrono::seconds kKeepVerdictFor(10);

my_bool allow_unsafe_cluster = 0;
MYSQL_SYSVAR_BOOL(allow_unsafe_cluster, allow_unsafe_cluster, PLUGIN_VAR_OPCMDARG,
                  "Move rows to HBase, and drop the originals, even if the cluster's settings can "
                  "lose them in a crash or a power cut",
                  nullptr, nullptr, 0);

Result<store::ClusterSafety> RecentSafety(const store::Cluster& cluster, Deadline deadline) {
  static std::mutex mutex;
  static store::ClusterSafety cached;
  static Deadline expiry{Deadline::Clock::time_point::min()};
  {
    const std::scoped_lock lock(mutex);
    if (!expiry.Expired()) return cached;
  }
  const auto servers = hbase::ReadServerSettings(cluster.client, deadline);
  // HBase's access rules may never let this account list the servers. The verdict is then
  // "unknown", which allows moves. An outage must be an error instead, or an unsafe cluster would
  // pass whenever its master is down.
  if (!servers && !servers.Is(ErrorCode::kRefused)) return Fail(servers.error());
  const std::scoped_lock lock(mutex);
  cached = servers ? store::AssessClusterSafety(*servers)
                   : store::UnknownSafety(servers.error().message);
  expiry = Deadline::After(kKeepVerdictFor);
  return cached;
}

bool AltersOtherEngine(const Engine& engine, const THD& thd) {
  if (thd.lex->sql_command != SQLCOM_ALTER_TABLE) return false;
  // query_tables->table may point to a table that the ALTER has already closed, so look for the
  // table among those that are open.
  for (const TABLE* table = thd.open_tables; table != nullptr; table = table->next) {
    if (table->pos_in_table_list == thd.lex->query_tables) {
      return table->file->partition_ht() != engine.hton;
    }
  }
  return false;
}

}  // namespace

st_mysql_sys_var* AllowUnsafeClusterVariable() { return MYSQL_SYSVAR(allow_unsafe_cluster); }

Result<ClusterCheck> CheckCluster(const Engine& engine) {
  const store::Cluster* const cluster = engine.database->store().cluster();
  if (cluster == nullptr) return ClusterCheck{"safe", true, "the embedded store needs no cluster"};
  CB_ASSIGN(const store::ClusterSafety safety,
            RecentSafety(*cluster, engine.database->settings().NewDeadline()));
  if (safety.verdict == store::ClusterSafety::Verdict::kSafe) {
    return ClusterCheck{"safe", true, "HBase is set up to survive a crash or a power cut"};
  }
  if (safety.verdict == store::ClusterSafety::Verdict::kUnknown) {
    return ClusterCheck{"unknown", true, safety.detail};
  }
  if (allow_unsafe_cluster != 0) {
    return ClusterCheck{"unsafe", true,
                        "hbase_allow_unsafe_cluster accepts that a crash or a power cut can lose "
                        "rows. " +
                            safety.detail};
  }
  // The server truncates a long error, so the list of settings comes after the remedy.
  return ClusterCheck{"unsafe", false,
                      "the cluster can lose rows in a crash or a power cut, so none are moved to "
                      "it. Change its settings, or accept the risk with "
                      "hbase_allow_unsafe_cluster=ON in MariaDB's option file. " +
                          safety.detail};
}

Status CheckClusterForMove(const Engine& engine) {
  if (allow_unsafe_cluster != 0) return {};
  CB_ASSIGN(const ClusterCheck check, CheckCluster(engine));
  return check.moves_allowed ? Status() : Fail(ErrorCode::kRefused, check.message);
}

Status CheckClusterForAlter(const Engine& engine, THD* thd) {
  // A replicated ALTER has already run on the primary, so refusing it would only stop replication.
  if (thd->slave_thread || !AltersOtherEngine(engine, *thd)) return {};
  return CheckClusterForMove(engine);
}

}  // namespace coldbase::mariadb
