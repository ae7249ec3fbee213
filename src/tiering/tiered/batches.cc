#include "tiering/tiered/batches.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/crash_point.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/tiered/free_space.h"

namespace coldbase::tiering {
namespace {

// The engine limits the number of picked rows, and also the total length of their keys.
constexpr std::uint64_t kMaxPickedRows = 1'000'000;
constexpr std::uint64_t kMaxPickedLongKeys = 80'000;
// A DELETE holds its row locks, and keeps a replica busy, until it ends.
constexpr std::uint64_t kMaxDeletedRows = 5'000;
constexpr int kMaxMovePasses = 3;

struct BatchPass {
  Servers& throttled;
  Tier tier;
  std::uint64_t expected_rows;
  std::uint64_t batch_rows;
  std::string_view label;
  // Does one batch, and returns its number of rows. It is called again after a lock timeout.
  std::function<Result<std::uint64_t>(const RowSet&)> work;
};

// Returns the key of the last row of the batch that begins `rest`, or nullopt if all fit in it.
Result<std::optional<sql::Record>> EndOfBatch(TieredTable& table, Tier tier,
                                              std::uint64_t batch_rows, const RowSet& rest,
                                              const sql::Order& order) {
  CB_ASSIGN(
      auto keys,
      table.session().Query(table.In(
          tier, fmt::format("SELECT {} FROM {} FORCE INDEX (PRIMARY) WHERE {} {} LIMIT 1 OFFSET {}",
                            sql::SelectList(order.columns()), table.Source(rest), rest.condition,
                            order.OrderBy(), batch_rows - 1))));
  if (keys.empty()) return std::nullopt;
  return std::move(keys.front());
}

Result<std::uint64_t> RunBatches(TieredTable& table, const RowSet& rows, const BatchPass& pass) {
  const sql::Order order(table.definition(), table.definition().key()->parts);
  std::uint64_t done = 0;
  std::uint64_t batch_rows = pass.batch_rows;
  std::optional<sql::Record> last;
  std::optional<sql::Record> end;
  const auto attempt = [&]() -> Status {
    const RowSet rest = last ? rows.And(order.After(*last)) : rows;
    // If few rows are wanted, the server may have a better way to find them than the primary key.
    end.reset();
    if (pass.expected_rows > batch_rows) {
      CB_ASSIGN(end, EndOfBatch(table, pass.tier, batch_rows, rest, order));
    }
    // A TIMESTAMP in the hour that a clock change repeats can keep the key from advancing.
    if (end == last) end.reset();
    const Result<std::uint64_t> count = pass.work(end ? rest.And(order.Through(*end)) : rest);
    // A smaller batch is less likely to meet the application's locks.
    if (count.Is(ErrorCode::kLockTimeout))
      batch_rows = std::max<std::uint64_t>(std::min(batch_rows, pass.expected_rows) / 4, 1);
    if (!count) return Fail(count.error());
    done += *count;
    return {};
  };
  do {
    CB_TRY(pass.throttled.Throttle());
    CB_TRY(table.WithRetries(attempt));
    CrashPoint("batch-done");
    table.servers().observer().Progress(pass.label, done, pass.expected_rows);
    batch_rows = std::min(2 * batch_rows, pass.batch_rows);
    last = end;
  } while (last);
  return done;
}

Result<std::int64_t> MovePickedRows(TieredTable& table, Tier target) {
  return table.session().Number(
      fmt::format("SELECT coldbase_move({}, {}, '{}')", sql::QuoteText(table.name().database),
                  sql::QuoteText(table.name().table), target == Tier::kHot ? "hot" : "cold"));
}

std::uint64_t PickLimit(const sql::Table& table) {
  const auto may_be_long = [&](const sql::KeyPart& part) {
    const sql::Kind kind = table.Find(part.column)->kind;
    return kind == sql::Kind::kText || kind == sql::Kind::kBytes;
  };
  return std::ranges::any_of(table.key()->parts, may_be_long) ? kMaxPickedLongKeys : kMaxPickedRows;
}

// coldbase_pick must see each row straight from the table, after the condition has accepted it.
Result<std::int64_t> PickRows(TieredTable& table, Tier source, const RowSet& rows) {
  return table.session().Number(table.In(
      source,
      fmt::format(
          "SELECT SUM(p) FROM (SELECT coldbase_pick({}) AS p FROM {} WHERE {} LIMIT {}) AS picked",
          sql::QuoteName(table.definition().key()->parts.front().column), table.Source(rows),
          rows.condition, PickLimit(table.definition()))));
}

}  // namespace

Result<std::uint64_t> MoveRows(TieredTable& table, const RowSet& rows, Tier target) {
  const bool promoting = target == Tier::kHot;
  const Tier source = promoting ? Tier::kCold : Tier::kHot;
  const std::uint64_t pick_limit = PickLimit(table.definition());
  const std::uint64_t batch_rows = std::min(table.local().limits().batch_rows, pick_limit);
  std::uint64_t skipped = 0;
  bool cut_short = false;
  const auto move = [&](const RowSet& batch) -> Result<std::uint64_t> {
    CB_ASSIGN(const std::uint64_t picked, PickRows(table, source, batch));
    if (picked == 0) return 0;
    if (promoting) CB_TRY(CheckRoomForHotRows(table, picked));
    CB_ASSIGN(const std::uint64_t moved, MovePickedRows(table, target));
    skipped += picked - moved;
    cut_short = cut_short || picked == pick_limit;
    return moved;
  };

  std::uint64_t total = 0;
  for (int pass = 0; pass < kMaxMovePasses && (pass == 0 || skipped > 0 || cut_short); ++pass) {
    skipped = 0;
    cut_short = false;
    CB_ASSIGN(const std::uint64_t expected, table.Count(source, rows));
    if (expected == 0) break;
    CB_ASSIGN(const std::uint64_t moved, RunBatches(table, rows,
                                                    {table.local(), source, expected, batch_rows,
                                                     promoting ? "restoring" : "moving", move}));
    total += moved;
  }
  if (skipped > 0) {
    table.servers().observer().Note(
        fmt::format("{} stayed {}, being in use; the next run takes them",
                    FormatCount(skipped, "row"), promoting ? "cold" : "hot"));
  }
  // Each promoted row leaves a tombstone, and a move without picked rows folds them. If the table
  // is busy, the engine does that later.
  if (promoting && total > 0) {
    const auto folded = MovePickedRows(table, Tier::kCold);
    if (!folded && !folded.Is(ErrorCode::kLockTimeout) && !folded.Is(ErrorCode::kTableChanged))
      return Fail(folded.error());
  }
  CB_TRY(table.Refresh());
  return total;
}

Result<std::uint64_t> DeleteInBatches(
    TieredTable& table, const RowSet& rows,
    const std::function<Result<std::uint64_t>(const RowSet&)>& remove) {
  Servers& servers = table.servers();
  CB_ASSIGN(const std::uint64_t expected, table.Count(Tier::kBoth, rows));
  return RunBatches(table, rows,
                    {servers, Tier::kBoth, expected,
                     std::min(servers.limits().batch_rows, kMaxDeletedRows), "deleting", remove});
}

}  // namespace coldbase::tiering
