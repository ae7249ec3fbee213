#include "tiering/restore.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/moves/bring_back.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/whole_table.h"
#include "tiering/moves/withdraw.h"
#include "tiering/site/disk_space.h"

namespace coldbase::tiering {
namespace {

constexpr std::uint64_t kMostHeldKeys = 10'000;

bool Selects(const Selection& selection, const Entry& hold) {
  return SameIgnoringCase(hold.partition, selection.partition) &&
         hold.subject == selection.condition;
}

Entry HoldFor(const Selection& selection, const Entry& batch) {
  Entry hold{.kind = std::string(kinds::kRestoreRows),
             .state = std::string(states::kHeld),
             .subject = selection.condition};
  if (selection.partition.empty()) return hold;
  hold.kind = kinds::kRestorePartition;
  hold.partition = batch.partition;
  hold.bound = batch.bound;
  return hold;
}

Step StepFor(const Selection& selection, std::optional<std::uint64_t> rows) {
  if (selection.partition.empty()) {
    return {"restore_rows", selection.condition, "restore the rows where " + selection.condition,
            rows};
  }
  return {"restore_partition", selection.partition, "restore partition " + selection.partition,
          rows};
}

Status RemakePartition(History& history, const Entry& batch) {
  const Result<Partitions> partitions = Partitions::Of(history);
  // If the table is partitioned otherwise by now, the server finds the rows their place.
  if (!partitions || partitions->Find(batch.partition) != nullptr) return {};
  const Scheme& scheme = partitions->scheme;
  const std::optional<Period> period = scheme.Read(batch.partition, batch.bound);
  if (!period || std::ranges::count(scheme.periods(), period->end, &Period::end) > 0) return {};
  Status added =
      history.site().Do({"add_partition", period->name, "add partition " + period->name}, [&] {
        return AddPartitions(history.site(), history.names().hot, *partitions, {&*period, 1});
      });
  if (!added.Is(ErrorCode::kInterrupted)) return added;
  history.site().observer().Note(
      fmt::format("the rows of {} go into {}, which is too large to split within --lock-wait",
                  period->name, partitions->Holding(*period)->name));
  return CheckInterrupt();
}

Result<std::int64_t> Unstage(History& history, Entry move, Entry hold) {
  sql::Connection& hot = history.site().hot();
  CB_ASSIGN(const sql::Table stage, sql::Describe(hot, history.names().stage));
  sql::Transaction transaction(hot);
  CB_TRY(transaction.BeginRepeatable());
  CB_ASSIGN(hold.moved_rows, BringBack(history, history.site().reader(), stage, "TRUE"));
  CB_TRY(hot.Run("DELETE FROM " + stage.name.Quoted()));
  CB_TRY(history.Begin(hold));
  move.columns.clear();
  CB_TRY(history.ledger().Save(move));
  CrashPoint("received");
  CB_TRY(transaction.Commit());
  CrashPoint("handed");
  CB_TRY(DropStage(history));
  return hold.moved_rows;
}

// True if it was staged. The move's entry stays open, so that the next run clears the cold table of
// what was copied.
Result<bool> RestoreStaged(History& history, const Selection& selection) {
  CB_ASSIGN(const auto open, history.ledger().Select("state = 'open'"));
  for (const Entry& entry : open) {
    CB_ASSIGN(const bool staged, IsStaged(history, entry));
    if (!staged || !SameIgnoringCase(entry.partition, selection.partition)) continue;
    CB_TRY(RemakePartition(history, entry));
    CB_TRY(history.site().Move(StepFor(selection, std::nullopt),
                               [&] { return Unstage(history, entry, HoldFor(selection, entry)); }));
    return true;
  }
  return false;
}

struct Found {
  std::vector<Entry> batches;
  std::uint64_t rows = 0;
  std::string condition = "TRUE";
};

Result<Found> FindPartition(History& history, const std::string& partition) {
  Found found;
  CB_ASSIGN(found.batches,
            history.ledger().Select(fmt::format(
                "cold_rows > 0 AND LOWER(partition_name) = LOWER({})", sql::QuoteText(partition))));
  for (const Entry& batch : found.batches) found.rows += batch.cold.rows;
  return found;
}

Result<Found> FindRows(History& history, const std::string& condition) {
  Site& site = history.site();
  const Names& names = history.names();
  Found found;
  CB_ASSIGN(found.condition, CheckCondition(site.reader(), names.hot.Quoted(), condition));
  if (!history.has_cold()) return found;
  const auto understood = CheckCondition(history.cold_server(), names.ColdAsHot(), condition);
  if (!understood) {
    return Within("write the condition so that the cold table's MariaDB understands it too",
                  understood.error());
  }
  CB_ASSIGN(const auto counts,
            history.cold_server().Query(site.AsUser(
                history.cold_server(),
                fmt::format("SELECT {0}, COUNT(*) FROM {1} WHERE {2} AND {3} GROUP BY {0}", kBatch,
                            names.ColdAsHot(), found.condition, history.gate().Admits()))));
  if (counts.empty()) return found;
  for (const sql::Record& count : counts) found.rows += count.Number(1);
  const auto number = [](const sql::Record& count) { return std::to_string(count.Number(0)); };
  CB_ASSIGN(found.batches,
            history.ledger().Select(fmt::format("entry IN ({})", Join(counts, ",", number))));
  if (found.batches.size() == counts.size() || !site.execute()) return found;
  return Fail(ErrorCode::kCorrupt,
              fmt::format("the ledger does not know some of those rows; run `coldbase verify {}`",
                          names.hot.Shown()));
}

// So that a restored row stays held though it is changed to meet the condition no more.
Result<std::string> KeysToHold(History& history, const Found& found) {
  const sql::Index* key = history.hot().key();
  if (key == nullptr || found.rows > kMostHeldKeys) {
    history.site().observer().Note("these rows are held only while they meet the condition");
    return "";
  }
  const sql::Order order(history.hot(), key->parts);
  sql::Connection& cold = history.cold_server();
  CB_ASSIGN(const auto keys,
            cold.Query(history.site().AsUser(
                cold, fmt::format("SELECT {} FROM {} WHERE {} AND {}",
                                  sql::SelectList(order.columns()), history.names().ColdAsHot(),
                                  found.condition, history.gate().Admits()))));
  return keys.empty() ? "" : order.OneOf(keys);
}

Status NothingFound(History& history, const Selection& selection) {
  CB_ASSIGN(const auto holds, history.ledger().Holds());
  const bool held =
      std::ranges::any_of(holds, [&](const Entry& hold) { return Selects(selection, hold); });
  if (!held && !selection.partition.empty()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("no cold rows came from a partition {}; `coldbase status` lists those that did",
                    selection.partition));
  }
  history.site().observer().Note(held ? "they are restored already"
                                      : "no cold row meets the condition");
  return {};
}

Status RestoreCold(History& history, const Selection& selection) {
  CB_TRY(history.OpenCold());
  if (history.has_cold()) CB_TRY(Prepare(history, {}, ""));
  CB_ASSIGN(const Found found, selection.partition.empty()
                                   ? FindRows(history, selection.condition)
                                   : FindPartition(history, selection.partition));
  if (found.batches.empty()) return NothingFound(history, selection);
  std::set<std::string> partitions;
  for (const Entry& batch : found.batches) {
    if (!batch.partition.empty() && partitions.insert(batch.partition).second) {
      CB_TRY(RemakePartition(history, batch));
    }
  }
  const auto receive = [&](const std::string& rows) {
    return BringBack(history, history.cold_server(), history.cold(), rows);
  };
  return history.site().Move(StepFor(selection, found.rows), [&]() -> Result<std::int64_t> {
    Entry hold = HoldFor(selection, found.batches.back());
    if (selection.partition.empty()) {
      CB_ASSIGN(hold.held_keys, KeysToHold(history, found));
    }
    return Withdraw(history, {.entry = std::move(hold),
                              .batches = found.batches,
                              .condition = found.condition,
                              .whole = !selection.partition.empty(),
                              .receive = receive});
  });
}

Status RestoreTable(Site& site, const sql::TableName& name) {
  CB_ASSIGN(const auto table, WholeTable::Open(site, name, true));
  CB_ASSIGN(const auto holds, table->ledger().Holds());
  if (table->is_cold()) {
    return site.Move({"restore_table", name.Shown(), "move " + name.Shown() + " to InnoDB"},
                     [&] { return table->MoveBack(); });
  }
  if (holds.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "it is no HBASE table; to restore rows to it, give --partition or --where");
  }
  site.observer().Note("it is restored already");
  return {};
}

}  // namespace

Status Restore(Site& site, const sql::TableName& name, const Selection& selection) {
  if (selection.partition.empty() && selection.condition.empty()) return RestoreTable(site, name);
  CB_ASSIGN(const auto history, History::Open(site, name, true));
  CB_TRY(CheckTriggers(*history, "INSERT"));
  CB_TRY(CheckSpaceForBinaryLog(site, name));
  CB_ASSIGN(const bool staged, RestoreStaged(*history, selection));
  if (staged) {
    CB_ASSIGN(const Found earlier, FindPartition(*history, selection.partition));
    if (earlier.batches.empty()) return {};
  }
  return RestoreCold(*history, selection);
}

Status Release(Site& site, const sql::TableName& name, const Selection& selection) {
  CB_TRY(site.Use(name.database));
  RunLock lock;
  if (site.execute()) CB_TRY(lock.Take(site, site.hot(), name));
  const Names names(name);
  CB_ASSIGN(const auto gate, Gate::Read(site.hot(), names));
  Ledger ledger =
      gate ? Ledger(site.hot(), names, gate->archive_id) : WholeTable(site, name).ledger();
  CB_ASSIGN(auto holds, ledger.Holds());
  const auto what = [](const Entry& hold) {
    if (hold.kind == kinds::kRestoreTable) return std::string("the table");
    return hold.partition.empty() ? "the rows where " + hold.subject
                                  : "partition " + hold.partition;
  };
  const std::string all = holds.empty() ? "nothing" : Join(holds, "; ", what);
  if (!selection.partition.empty() || !selection.condition.empty()) {
    std::erase_if(holds, [&](const Entry& hold) { return !Selects(selection, hold); });
  }
  if (holds.empty())
    return Fail(ErrorCode::kInvalidArgument, "there is no such hold; what is held is " + all);
  for (Entry& hold : holds) {
    hold.state = states::kDone;
    CB_TRY(site.Do({"release", hold.partition + hold.subject, "release " + what(hold)},
                   [&] { return ledger.Save(hold); }));
  }
  return {};
}

}  // namespace coldbase::tiering
