#include "mariadb/tiered/moves.h"

#include <fmt/core.h>

#include <filesystem>
#include <system_error>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "mariadb/cluster_check.h"
#include "mariadb/table/table_name.h"
#include "mariadb/tiered/table_transaction.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/handler_calls.h"
#include "mariadb/workarounds/tier_mark.h"
#include "table/codec/record_bytes.h"
#include "table/table_handle.h"
#include "table/tiered/mover.h"

namespace coldbase::mariadb {
namespace {

constexpr std::size_t kMaxPickedRows = 1'000'000;
constexpr std::size_t kMaxPickedBytes = std::size_t{256} << 20;
constexpr std::size_t kMaxCountedTombstones = 1'000'000;

using Mode = table::MoveTransaction::Mode;

// A join may have picked a row more than once.
Session::Picks TakePicks(Engine& engine, THD* thd) {
  Session::Picks picks = std::exchange(Session::Of(engine, thd).picks(), {});
  std::unordered_set<std::string> seen;
  std::erase_if(picks.positions, [&](const std::string& one) { return !seen.insert(one).second; });
  return picks;
}

}  // namespace

Status PickRow(Engine& engine, TABLE& table) {
  TieredHandler* const tiered = TieredHandler::Of(table);
  if (tiered == nullptr) return NotTiered();
  THD* const thd = table.in_use;
  Session::Picks& picks = Session::Of(engine, thd).picks();
  if (picks.query != thd->query_id) picks = {thd->query_id, table.s, VersionOf(*table.s)};
  if (picks.share != table.s)
    return Fail(ErrorCode::kUnsupported, "a statement can pick the rows of one table only");
  const std::size_t most = std::min(kMaxPickedRows, kMaxPickedBytes / tiered->ref_length);
  if (picks.positions.size() == most) {
    picks = {};
    return Fail(
        ErrorCode::kRefused,
        fmt::format("at most {} of this table can be picked; use LIMIT", FormatCount(most, "row")));
  }
  tiered->position(table.record[0]);
  picks.positions.emplace_back(table::ViewOf(tiered->ref, tiered->ref_length));
  return {};
}

Result<std::uint64_t> MovePickedToCold(Engine& engine, THD* thd, const SqlName& name) {
  const Session::Picks picks = TakePicks(engine, thd);
  const auto interrupted = [thd] { return IsKilled(*thd); };
  CB_ASSIGN(const MovedTable moved, MovedTable::Find(engine, name, picks.version));
  if (!picks.positions.empty()) {
    CB_TRY(CheckClusterForMove(engine));
    return table::MoveToCold(moved.tier(), {picks.positions, moved.Opener(), interrupted});
  }
  CB_TRY(table::Fold(moved.tier(), table::Tier::Caller::kMover, interrupted));
  return 0;
}

Result<std::uint64_t> MovePickedToHot(Engine& engine, THD* thd, const SqlName& name) {
  const Session::Picks picks = TakePicks(engine, thd);
  CB_ASSIGN(const auto transaction,
            TableTransaction::Begin(engine, name, picks.version, Mode::kWrite));
  std::uint64_t moved = 0;
  for (const std::string& position : picks.positions) {
    if (IsKilled(*thd)) return InterruptedError();
    CB_ASSIGN(const bool promoted, transaction->Promote(position));
    if (promoted) ++moved;
  }
  CB_TRY(transaction->Commit());
  return moved;
}

// It answers even if DDL keeps it from opening the table.
Result<std::optional<std::string>> DescribeTier(Engine& engine, THD* thd, const SqlName& name) {
  const std::filesystem::path path = PathOf(StoredName(name.database, name.table));
  const db::TierId id = TierOfFile(thd, path.c_str());
  if (id == 0) return std::nullopt;
  CB_ASSIGN(const auto tier, engine.tiering->tiers().Open(id));
  // Opening the table, if that is possible, settles the outcome of the last ALTER. A session
  // that has locked the table has opened it already, and must not wait for its own lock.
  if (!thd->mdl_context.is_lock_owner(MDL_key::TABLE, name.database.c_str(), name.table.c_str(),
                                      MDL_SHARED_READ)) {
    static_cast<void>(TableTransaction::Begin(engine, name, {}, Mode::kSnapshot));
  }
  const table::Generation generation = tier->cold()->generation;
  CB_ASSIGN(const auto transaction,
            engine.tiering->Begin(table::PrivateTransaction::Isolation::kRepeatableRead));
  CB_ASSIGN(const std::uint64_t tombstones,
            table::SideRows(transaction->side(), id)
                .CountTombstones(generation.tombstone_set, kMaxCountedTombstones));
  const db::Snapshot catalog = engine.database->Current();
  std::string bytes = generation.table == 0 ? "0" : "null";
  if (const db::Table* stored = catalog ? catalog->Find(generation.table) : nullptr) {
    const table::TableSize size = table::SizeOf(*stored);
    bytes = std::to_string(size.data_bytes + size.index_bytes);
  }
  std::error_code unknown;
  const std::uintmax_t free_bytes = std::filesystem::space(path.parent_path(), unknown).available;
  return fmt::format(R"({{"cold_rows": {}, "tombstones": {}, "cold_bytes": {}, "free_bytes": {}, )"
                     R"("generation": "{:016x}", "tier_id": "{:016x}"}})",
                     generation.rows, tombstones, bytes,
                     unknown ? "null" : std::to_string(free_bytes), generation.id, id);
}

}  // namespace coldbase::mariadb
