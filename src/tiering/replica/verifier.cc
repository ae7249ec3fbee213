#include "tiering/replica/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sql_client/values.h"
#include "tiering/replica/requirements.h"
#include "tiering/servers/cluster_check.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kRowsPerChunk = 1000;
// A row can differ on the replica and yet look unchanged on the primary, if it was changed and
// changed back while the replica was read. So a difference must show several times to count.
constexpr int kCompareAttempts = 3;

}  // namespace

Result<ReplicaVerifier> ReplicaVerifier::Of(ArchivedTable& archived) {
  if (archived.hot().key() == nullptr) {
    return Fail(ErrorCode::kUnsupported,
                "finding rows on the history replica needs a primary key; add one");
  }
  CB_ASSIGN(sql::Connection* const replica, CheckReplicaRequirements(archived.servers()));
  CB_TRY(CheckReplicating(archived.servers(), *replica));
  CB_TRY(CheckClusterIsSafe(*replica));
  sql::Columns columns = archived.hot().columns;
  std::erase_if(columns,
                [](const sql::Column& one) { return one.generated == sql::Generated::kVirtual; });
  ReplicaVerifier verifier(archived, *replica, std::move(columns));
  if (!archived.servers().execute()) return verifier;
  CB_TRY(verifier.WaitForReplica());
  CB_ASSIGN(const std::string engine, sql::EngineOf(*replica, archived.names().hot));
  if (engine == "HBASE") return verifier;
  return Refuse("the history replica has no such HBASE table; see `coldbase history check`");
}

ReplicaVerifier::ReplicaVerifier(ArchivedTable& archived, sql::Connection& replica,
                                 sql::Columns columns)
    : servers_(archived.servers()),
      replica_(replica),
      table_(archived.names().hot),
      order_(archived.hot(), archived.hot().key()->parts),
      hasher_(std::move(columns)) {}

Status ReplicaVerifier::WaitForReplica() {
  CB_ASSIGN(const std::string position, servers_.hot().Text("SELECT @@gtid_binlog_pos"));
  const std::string wait = fmt::format("SELECT MASTER_GTID_WAIT({}, 1)", sql::QuoteText(position));
  const Deadline timeout = Deadline::After(servers_.limits().max_pause);
  for (bool first = true;; first = false) {
    CB_ASSIGN(const std::int64_t late, replica_.Number(wait));
    if (late == 0) return {};
    CB_TRY(CheckReplicating(servers_, replica_));
    if (timeout.Expired())
      return Refuse("stopped after --max-pause: the history replica is behind; run again later");
    if (first) servers_.observer().Note("pausing: the history replica is behind");
  }
}

Result<ReplicaVerifier::Rows> ReplicaVerifier::Read(sql::Connection& server,
                                                    const std::string& rest) {
  Rows rows;
  CB_TRY(server.ForEach(fmt::format("SELECT {} FROM {}", sql::SelectList(columns()), rest),
                        [&](sql::Row row) {
                          rows.push_back({order_.PositionOf(row, columns()), hasher_.Hash(row)});
                          return Status();
                        }));
  return rows;
}

std::string ReplicaVerifier::OneOf(const Rows& rows) const {
  std::vector<sql::Record> keys;
  keys.reserve(rows.size());
  for (const HashedRow& row : rows) keys.push_back(row.key);
  return order_.OneOf(keys);
}

ReplicaVerifier::Rows ReplicaVerifier::TakeMatching(Rows& rows, const Rows& others) {
  std::set<std::array<std::uint64_t, 2>> digests;
  for (const HashedRow& other : others) digests.insert(other.hash.digest);
  Rows matching;
  Rows rest;
  for (HashedRow& row : rows)
    (digests.contains(row.hash.digest) ? matching : rest).push_back(std::move(row));
  rows = std::move(rest);
  return matching;
}

Result<ReplicaVerifier::Rows> ReplicaVerifier::VerifyChunk(const std::string& source, Rows rows) {
  Rows verified;
  for (int attempt = 0; attempt < kCompareAttempts; ++attempt) {
    CB_TRY(WaitForReplica());
    CB_ASSIGN(const Rows theirs, Read(replica_, table_.Quoted() + " WHERE " + OneOf(rows)));
    std::ranges::move(TakeMatching(rows, theirs), std::back_inserter(verified));
    if (rows.empty()) return verified;
    CB_ASSIGN(const Rows now, Read(servers_.hot(), source + " WHERE " + OneOf(rows)));
    rows = TakeMatching(rows, now);
    if (rows.empty()) return verified;
  }
  return Fail(ErrorCode::kCorrupt,
              fmt::format("the history replica lacks the row with {}, or has other values in it; "
                          "copy it there from {}, and run again",
                          order_.Shown(rows.front().key), source));
}

Status ReplicaVerifier::ForEachVerifiedChunk(sql::Connection& server, const std::string& source,
                                             const std::string& condition,
                                             const std::function<Status(const Rows&)>& take) {
  for (std::optional<sql::Record> last;;) {
    CB_TRY(servers_.Throttle());
    CB_ASSIGN(Rows rows, Read(server, fmt::format("{} WHERE {} AND {} {} LIMIT {}", source,
                                                  condition, last ? order_.After(*last) : "TRUE",
                                                  order_.OrderBy(), kRowsPerChunk)));
    if (rows.empty() || last == rows.back().key) return {};
    last = rows.back().key;
    CB_ASSIGN(const Rows verified, VerifyChunk(source, std::move(rows)));
    if (!verified.empty()) CB_TRY(take(verified));
  }
}

}  // namespace coldbase::tiering
