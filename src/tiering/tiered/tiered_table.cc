#include "tiering/tiered/tiered_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr int kMaxTimesOvertaken = 10;
constexpr std::uint64_t kMaxRowsForExactSize = 100'000;

Failure TableWasReplaced() {
  return Fail(ErrorCode::kConflict, "the table has just been renamed or replaced; run again");
}

}  // namespace

Result<std::unique_ptr<TieredTable>> TieredTable::Open(Servers& servers, const sql::TableName& name,
                                                       bool to_change) {
  if (servers.two_servers() || servers.options().cold_is_replica) {
    return Fail(ErrorCode::kUnsupported,
                "a tiered table keeps its cold rows through its own server; leave out the cold "
                "server and `history`");
  }
  CB_ASSIGN(Servers* const local, servers.Local());
  auto table = std::make_unique<TieredTable>(servers, *local, name);
  CB_TRY(servers.Use(name.database));
  CB_TRY(local->Use(name.database));
  if (to_change) CB_TRY(local->CheckSoleWriter());
  if (to_change && servers.execute()) CB_TRY(table->lock_.Take(servers, table->session(), name));
  CB_ASSIGN(table->definition_, sql::Describe(local->hot(), name));
  CB_TRY(table->Refresh());
  CB_TRY(table->records_.Load(table->status().id));
  if (to_change && servers.execute()) CB_TRY(table->records_.FollowTable());
  return table;
}

Status TieredTable::Refresh() {
  CB_ASSIGN(const auto now, TierStatus::Read(local_.hot(), name()));
  if (now && status_ && now->id != status_->id) return TableWasReplaced();
  status_ = now;
  return {};
}

Result<TierStatus> TieredTable::CheckStillHasName(sql::Connection& server) const {
  CB_ASSIGN(const auto now, TierStatus::Read(server, name()));
  if (now && now->id == status().id) return *now;
  return TableWasReplaced();
}

std::string TieredTable::Source(const RowSet& rows) const {
  if (rows.partitions.empty()) return name().Quoted();
  return fmt::format("{} PARTITION ({})", name().Quoted(),
                     Join(rows.partitions, ", ", sql::QuoteName));
}

std::string TieredTable::In(Tier tier, const std::string& select) const {
  if (tier == Tier::kBoth || !tiered()) return select;
  return fmt::format("SET STATEMENT hbase_tier = {} FOR {}",
                     tier == Tier::kHot ? "FIRST_HOT" : "FIRST_COLD", select);
}

Result<std::uint64_t> TieredTable::Count(Tier tier, const RowSet& rows,
                                         std::optional<std::uint64_t> limit) {
  if (tier == Tier::kCold && !tiered()) return 0;
  std::string from = fmt::format("{} WHERE {}", Source(rows), rows.condition);
  if (limit) from = fmt::format("(SELECT 1 FROM {} LIMIT {}) AS head", from, *limit);
  CB_ASSIGN(const std::int64_t count, session().Number(In(tier, "SELECT COUNT(*) FROM " + from)));
  return count;
}

Status TieredTable::WithRetries(const std::function<Status()>& attempt) {
  for (int overtaken = 0;; ++overtaken) {
    Status done = WithBackoff(local_, local_.hot(), name(), attempt);
    if (!done.Is(ErrorCode::kTableChanged) || overtaken == kMaxTimesOvertaken) return done;
  }
}

// The server's estimate of the rows covers both tiers, and lags behind deletions. So the hot rows
// are counted up to a limit, and the estimate is used only above it.
Result<sql::Size> TieredTable::HotSize() {
  CB_ASSIGN(sql::Size size, sql::SizeOf(local_.hot(), name()));
  size.rows -= std::min(size.rows, status().cold_rows);
  CB_ASSIGN(const std::uint64_t counted, Count(Tier::kHot, {}, kMaxRowsForExactSize));
  size.rows = counted < kMaxRowsForExactSize ? counted : std::max(counted, size.rows);
  return size;
}

}  // namespace coldbase::tiering
