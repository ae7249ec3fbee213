#include "tiering/servers/cluster_check.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kUnknownSchemaTable = 1109;

// Returns the engine's description of its cluster, or fails if the engine forbids moves.
Result<std::string> AskAboutCluster(sql::Connection& server) {
  const auto rows =
      server.Query("SELECT verdict, moves_allowed, message FROM information_schema.HBASE_CLUSTER");
  if (rows ? rows->empty() : server.error_number() == kUnknownSchemaTable) {
    return Fail(ErrorCode::kRefused,
                "the server cannot check its HBase cluster; restart it with this release's "
                "ha_hbase.so");
  }
  if (!rows) return WithContext("the HBase cluster's settings cannot be checked", rows.error());
  const sql::Record& row = rows->front();
  if (row.Text(1) != "YES") return Fail(ErrorCode::kRefused, row.Text(2));
  return (row.Text(0) == "safe" ? "" : "warning: ") + row.Text(2);
}

}  // namespace

Finding ExamineCluster(sql::Connection& server) {
  const Result<std::string> message = AskAboutCluster(server);
  return {"cluster", message.has_value(), message ? *message : message.error().message};
}

Status CheckClusterIsSafe(sql::Connection& server) {
  CB_TRY(AskAboutCluster(server));
  return {};
}

}  // namespace coldbase::tiering
