#include "tiering/replica/witness.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sql_client/values.h"
#include "tiering/replica/fitness.h"
#include "tiering/site/cluster_check.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kRowsPerLook = 1000;
// A row may have changed, and changed back, while the replica was read.
constexpr int kLooks = 3;

}  // namespace

Result<Witness> Witness::Of(History& history) {
  if (history.hot().key() == nullptr) {
    return Fail(ErrorCode::kUnsupported,
                "finding rows on the history replica needs a primary key; add one");
  }
  CB_ASSIGN(sql::Connection* const replica, FitReplica(history.site()));
  CB_TRY(CheckReplicating(history.site(), *replica));
  CB_TRY(CheckClusterIsSafe(*replica));
  sql::Columns columns = history.hot().columns;
  std::erase_if(columns,
                [](const sql::Column& one) { return one.generated == sql::Generated::kVirtual; });
  Witness witness(history, *replica, std::move(columns));
  if (!history.site().execute()) return witness;
  CB_TRY(witness.CatchUp());
  CB_ASSIGN(const std::string engine, sql::EngineOf(*replica, history.names().hot));
  if (engine == "HBASE") return witness;
  return Refuse("the history replica has no such HBASE table; see `coldbase history check`");
}

Witness::Witness(History& history, sql::Connection& replica, sql::Columns columns)
    : site_(history.site()),
      replica_(replica),
      table_(history.names().hot),
      order_(history.hot(), history.hot().key()->parts),
      hasher_(std::move(columns)) {}

Status Witness::CatchUp() {
  CB_ASSIGN(const std::string position, site_.hot().Text("SELECT @@gtid_binlog_pos"));
  const std::string wait = fmt::format("SELECT MASTER_GTID_WAIT({}, 1)", sql::QuoteText(position));
  const Deadline patience = Deadline::After(site_.limits().max_pause);
  for (bool first = true;; first = false) {
    CB_ASSIGN(const std::int64_t late, replica_.Number(wait));
    if (late == 0) return {};
    CB_TRY(CheckReplicating(site_, replica_));
    if (patience.Expired())
      return Refuse("stopped after --max-pause: the history replica is behind; run again later");
    if (first) site_.observer().Note("pausing: the history replica is behind");
  }
}

Result<Witness::Rows> Witness::Read(sql::Connection& server, const std::string& rest) {
  Rows rows;
  CB_TRY(server.ForEach(fmt::format("SELECT {} FROM {}", sql::SelectList(columns()), rest),
                        [&](sql::Row row) {
                          rows.push_back({order_.PositionOf(row, columns()), hasher_.Hash(row)});
                          return Status();
                        }));
  return rows;
}

std::string Witness::OneOf(const Rows& rows) const {
  std::vector<sql::Record> keys;
  keys.reserve(rows.size());
  for (const Seen& row : rows) keys.push_back(row.key);
  return order_.OneOf(keys);
}

Witness::Rows Witness::TakeAlike(Rows& rows, const Rows& others) {
  std::set<std::array<std::uint64_t, 2>> digests;
  for (const Seen& other : others) digests.insert(other.hash.digest);
  Rows alike;
  Rows rest;
  for (Seen& row : rows)
    (digests.contains(row.hash.digest) ? alike : rest).push_back(std::move(row));
  rows = std::move(rest);
  return alike;
}

Result<Witness::Rows> Witness::Confirm(const std::string& source, Rows rows) {
  Rows kept;
  for (int look = 0; look < kLooks; ++look) {
    CB_TRY(CatchUp());
    CB_ASSIGN(const Rows theirs, Read(replica_, table_.Quoted() + " WHERE " + OneOf(rows)));
    std::ranges::move(TakeAlike(rows, theirs), std::back_inserter(kept));
    if (rows.empty()) return kept;
    CB_ASSIGN(const Rows now, Read(site_.hot(), source + " WHERE " + OneOf(rows)));
    rows = TakeAlike(rows, now);
    if (rows.empty()) return kept;
  }
  return Fail(ErrorCode::kCorrupt,
              fmt::format("the history replica lacks the row with {}, or has other values in it; "
                          "copy it there from {}, and run again",
                          order_.Shown(rows.front().key), source));
}

Status Witness::ForEachKept(sql::Connection& server, const std::string& source,
                            const std::string& condition,
                            const std::function<Status(const Rows&)>& take) {
  for (std::optional<sql::Record> last;;) {
    CB_TRY(site_.Throttle());
    CB_ASSIGN(Rows rows, Read(server, fmt::format("{} WHERE {} AND {} {} LIMIT {}", source,
                                                  condition, last ? order_.After(*last) : "TRUE",
                                                  order_.OrderBy(), kRowsPerLook)));
    if (rows.empty() || last == rows.back().key) return {};
    last = rows.back().key;
    CB_ASSIGN(const Rows kept, Confirm(source, std::move(rows)));
    if (!kept.empty()) CB_TRY(take(kept));
  }
}

}  // namespace coldbase::tiering
