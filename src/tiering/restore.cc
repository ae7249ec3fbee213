#include "tiering/restore.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/crash_point.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/moves/cold_removal.h"
#include "tiering/moves/copy_to_hot.h"
#include "tiering/moves/partitions.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/row_filter.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/whole_table.h"
#include "tiering/servers/disk_space.h"
#include "tiering/tiered/holds.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

constexpr std::uint64_t kMaxHeldKeys = 10'000;

bool Selects(const Selection& selection, const LedgerEntry& hold) {
  return SameIgnoringCase(hold.partition, selection.partition) &&
         hold.subject == selection.condition;
}

LedgerEntry HoldFor(const Selection& selection, const LedgerEntry& batch) {
  LedgerEntry hold{.kind = std::string(kinds::kRestoreRows),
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

// Adds the partition that the batch came from to the hot table again, if that is possible.
Status RemakePartition(ArchivedTable& archived, const LedgerEntry& batch) {
  const Result<Partitions> partitions = Partitions::Of(archived);
  // If the table's partitioning has changed since, the server routes the rows to whichever
  // partition fits.
  if (!partitions || partitions->Find(batch.partition) != nullptr) return {};
  const Scheme& scheme = partitions->scheme;
  const std::optional<Period> period = scheme.Read(batch.partition, batch.bound);
  if (!period || std::ranges::count(scheme.periods(), period->end, &Period::end) > 0) return {};
  Status added = archived.servers().RunStep(
      {"add_partition", period->name, "add partition " + period->name}, [&] {
        return AddPartitions(archived.servers(), archived.names().hot, *partitions, {&*period, 1});
      });
  if (!added.Is(ErrorCode::kInterrupted)) return added;
  archived.servers().observer().Note(
      fmt::format("the rows of {} go into {}, which is too large to split within --lock-wait",
                  period->name, partitions->Holding(*period)->name));
  return CheckInterrupt();
}

// Moves the rows of the staging table back into the hot table, in one transaction with the hold.
Result<std::int64_t> Unstage(ArchivedTable& archived, LedgerEntry move, LedgerEntry hold) {
  sql::Connection& hot = archived.servers().hot();
  CB_ASSIGN(const sql::Table stage, sql::Describe(hot, archived.names().stage));
  sql::Transaction transaction(hot);
  CB_TRY(transaction.BeginRepeatableRead());
  CB_ASSIGN(hold.moved_rows, CopyToHotTable(archived, archived.servers().reader(), stage, "TRUE"));
  CB_TRY(hot.Run("DELETE FROM " + stage.name.Quoted()));
  CB_TRY(archived.OpenEntry(hold));
  // Without columns, the entry no longer says that the staging table must have rows.
  move.columns.clear();
  CB_TRY(archived.ledger().Save(move));
  CrashPoint("received");
  CB_TRY(transaction.Commit());
  CrashPoint("handed");
  CB_TRY(DropStage(archived));
  return hold.moved_rows;
}

// Restores the partition from the staging table if an unfinished rotation left it there, and
// returns whether it did. This needs no cold server. The rotation's entry stays open, so that the
// next run deletes whatever was copied to the cold table.
Result<bool> RestoreStaged(ArchivedTable& archived, const Selection& selection) {
  CB_ASSIGN(const auto open, archived.ledger().Select("state = 'open'"));
  for (const LedgerEntry& entry : open) {
    CB_ASSIGN(const bool staged, IsStaged(archived, entry));
    if (!staged || !SameIgnoringCase(entry.partition, selection.partition)) continue;
    CB_TRY(RemakePartition(archived, entry));
    CB_TRY(archived.servers().RunMoveStep(StepFor(selection, std::nullopt), [&] {
      return Unstage(archived, entry, HoldFor(selection, entry));
    }));
    return true;
  }
  return false;
}

struct ColdMatches {
  std::vector<LedgerEntry> batches;
  std::uint64_t rows = 0;
  std::string condition = "TRUE";
};

Result<ColdMatches> FindPartition(ArchivedTable& archived, const std::string& partition) {
  ColdMatches found;
  CB_ASSIGN(found.batches,
            archived.ledger().Select(fmt::format(
                "cold_rows > 0 AND LOWER(partition_name) = LOWER({})", sql::QuoteText(partition))));
  for (const LedgerEntry& batch : found.batches) found.rows += batch.cold.rows;
  return found;
}

Result<ColdMatches> FindRows(ArchivedTable& archived, const std::string& condition) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  ColdMatches found;
  CB_ASSIGN(found.condition, CheckCondition(servers.reader(), names.hot.Quoted(), condition));
  if (!archived.has_cold()) return found;
  const auto understood = CheckCondition(archived.cold_server(), names.ColdAsHot(), condition);
  if (!understood) {
    return WithContext("write the condition so that the cold table's MariaDB understands it too",
                       understood.error());
  }
  CB_ASSIGN(
      const auto counts,
      archived.cold_server().Query(servers.InUserTimeZone(
          archived.cold_server(),
          fmt::format("SELECT {0}, COUNT(*) FROM {1} WHERE {2} AND {3} GROUP BY {0}", kBatch,
                      names.ColdAsHot(), found.condition, archived.watermark().VisibleRows()))));
  if (counts.empty()) return found;
  for (const sql::Record& count : counts) found.rows += count.Number(1);
  const auto number = [](const sql::Record& count) { return std::to_string(count.Number(0)); };
  CB_ASSIGN(found.batches,
            archived.ledger().Select(fmt::format("entry IN ({})", Join(counts, ",", number))));
  if (found.batches.size() == counts.size() || !servers.execute()) return found;
  return Fail(ErrorCode::kCorrupt,
              fmt::format("the ledger does not know some of those rows; run `coldbase verify {}`",
                          names.hot.Shown()));
}

// Returns an SQL condition for the keys of the rows. Holding them by key keeps a restored row hot
// even if it is later updated and no longer meets the restore's condition.
Result<std::string> KeysToHold(ArchivedTable& archived, const ColdMatches& found) {
  const sql::Index* key = archived.hot().key();
  if (key == nullptr || found.rows > kMaxHeldKeys) {
    archived.servers().observer().Note("these rows are held only while they meet the condition");
    return "";
  }
  const sql::Order order(archived.hot(), key->parts);
  sql::Connection& cold = archived.cold_server();
  CB_ASSIGN(const auto keys,
            cold.Query(archived.servers().InUserTimeZone(
                cold, fmt::format("SELECT {} FROM {} WHERE {} AND {}",
                                  sql::SelectList(order.columns()), archived.names().ColdAsHot(),
                                  found.condition, archived.watermark().VisibleRows()))));
  return keys.empty() ? "" : order.OneOf(keys);
}

Status ReportNoMatch(ArchivedTable& archived, const Selection& selection) {
  CB_ASSIGN(const auto holds, archived.ledger().Holds());
  const bool held =
      std::ranges::any_of(holds, [&](const LedgerEntry& hold) { return Selects(selection, hold); });
  if (!held && !selection.partition.empty()) {
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("no cold rows came from a partition {}; `coldbase status` lists those that did",
                    selection.partition));
  }
  archived.servers().observer().Note(held ? "they are restored already"
                                          : "no cold row meets the condition");
  return {};
}

Status RestoreCold(ArchivedTable& archived, const Selection& selection) {
  CB_TRY(archived.OpenCold());
  if (archived.has_cold()) CB_TRY(PrepareArchive(archived, {}, ""));
  CB_ASSIGN(const ColdMatches found, selection.partition.empty()
                                         ? FindRows(archived, selection.condition)
                                         : FindPartition(archived, selection.partition));
  if (found.batches.empty()) return ReportNoMatch(archived, selection);
  std::set<std::string> partitions;
  for (const LedgerEntry& batch : found.batches) {
    if (!batch.partition.empty() && partitions.insert(batch.partition).second) {
      CB_TRY(RemakePartition(archived, batch));
    }
  }
  const auto receive = [&](const std::string& rows) {
    return CopyToHotTable(archived, archived.cold_server(), archived.cold(), rows);
  };
  return archived.servers().RunMoveStep(
      StepFor(selection, found.rows), [&]() -> Result<std::int64_t> {
        LedgerEntry hold = HoldFor(selection, found.batches.back());
        if (selection.partition.empty()) {
          CB_ASSIGN(hold.held_keys, KeysToHold(archived, found));
        }
        return RemoveColdRows(archived, {.entry = std::move(hold),
                                         .batches = found.batches,
                                         .condition = found.condition,
                                         .whole = !selection.partition.empty(),
                                         .receive = receive});
      });
}

Status RestoreToTieredTable(Servers& servers, const sql::TableName& name,
                            const Selection& selection) {
  if (selection.partition.empty() && selection.condition.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "the table is tiered; give --partition or --where, or bring every row back with "
                "`coldbase untier`");
  }
  CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/true));
  CB_TRY(CheckHasNoArchive(servers.hot(), name));
  return RestoreTieredRows(*table, selection.partition, selection.condition);
}

Status RestoreTable(Servers& servers, const sql::TableName& name) {
  CB_ASSIGN(const auto table, WholeTable::Open(servers, name, /*to_change=*/true));
  CB_ASSIGN(const auto holds, table->ledger().Holds());
  if (table->is_cold()) {
    return servers.RunMoveStep(
        {"restore_table", name.Shown(), "move " + name.Shown() + " to InnoDB"},
        [&] { return table->MoveBack(); });
  }
  if (holds.empty()) {
    return Fail(ErrorCode::kInvalidArgument,
                "it is no HBASE table; to restore rows to it, give --partition or --where");
  }
  servers.observer().Note("it is restored already");
  return {};
}

}  // namespace

Status Restore(Servers& servers, const sql::TableName& name, const Selection& selection) {
  CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), name));
  if (tiered) return RestoreToTieredTable(servers, name, selection);
  if (selection.partition.empty() && selection.condition.empty())
    return RestoreTable(servers, name);
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, name, /*to_change=*/true));
  CB_TRY(CheckTriggers(servers, name, "INSERT"));
  CB_TRY(CheckSpaceForBinaryLog(servers, name));
  CB_ASSIGN(const bool staged, RestoreStaged(*archived, selection));
  if (staged) {
    CB_ASSIGN(const ColdMatches earlier, FindPartition(*archived, selection.partition));
    if (earlier.batches.empty()) return {};
  }
  return RestoreCold(*archived, selection);
}

Status Release(Servers& servers, const sql::TableName& name, const Selection& selection) {
  CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), name));
  if (tiered) {
    CB_ASSIGN(const auto table, TieredTable::Open(servers, name, /*to_change=*/true));
    return ReleaseTieredRows(*table, selection.partition, selection.condition);
  }
  CB_TRY(servers.Use(name.database));
  RunLock lock;
  if (servers.execute()) CB_TRY(lock.Take(servers, servers.hot(), name));
  const ArchiveNames names(name);
  CB_ASSIGN(const auto watermark, Watermark::Read(servers.hot(), names));
  Ledger ledger = watermark ? Ledger(servers.hot(), names, watermark->archive_id)
                            : WholeTable(servers, name).ledger();
  CB_ASSIGN(auto holds, ledger.Holds());
  if (holds.empty()) {
    CB_ASSIGN(const bool released,
              ReleaseOwnerlessHolds(servers, name, selection.partition, selection.condition));
    if (released) return {};
  }
  const auto what = [](const LedgerEntry& hold) {
    if (hold.kind == kinds::kRestoreTable) return std::string("the table");
    return hold.partition.empty() ? "the rows where " + hold.subject
                                  : "partition " + hold.partition;
  };
  const std::string all = holds.empty() ? "nothing" : Join(holds, "; ", what);
  if (!selection.partition.empty() || !selection.condition.empty()) {
    std::erase_if(holds, [&](const LedgerEntry& hold) { return !Selects(selection, hold); });
  }
  if (holds.empty())
    return Fail(ErrorCode::kInvalidArgument, "there is no such hold; what is held is " + all);
  for (LedgerEntry& hold : holds) {
    hold.state = states::kDone;
    CB_TRY(servers.RunStep({"release", hold.partition + hold.subject, "release " + what(hold)},
                           [&] { return ledger.Save(hold); }));
  }
  return {};
}

}  // namespace coldbase::tiering
