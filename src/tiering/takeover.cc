#include "tiering/takeover.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/audit.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/set_aside.h"
#include "tiering/moves/recover.h"
#include "tiering/moves/reinstate.h"
#include "tiering/moves/stage.h"
#include "tiering/moves/withdraw.h"

namespace coldbase::tiering {
namespace {

Step TakeoverStep(const Names& names) {
  return {"takeover", names.cold.Shown(), "make this server the owner of " + names.cold.Shown()};
}

// The table was dropped or renamed. Its history is claimed all the same, so that `relink` can work.
Status TakeOverWithoutTable(Site& site, const Names& names) {
  CB_ASSIGN(const auto gate, Gate::Read(site.hot(), names));
  if (!gate) return Fail(ErrorCode::kNoSuchTable, "there is no such table");
  CB_TRY(site.Use(names.hot.database));
  CB_TRY(site.CheckReady({names.ledger}));
  CB_ASSIGN(sql::Connection* const cold, site.Cold());
  RunLock lock;
  if (site.execute()) CB_TRY(lock.Take(site, *cold, names.cold));
  CB_ASSIGN(const bool has_cold, sql::Exists(*cold, names.cold));
  CB_ASSIGN(Ownership ownership, Ownership::Load(site, names, gate->archive_id));
  CB_ASSIGN(const bool needed, ownership.NeedsTakeover(*gate));
  if (!has_cold || !needed) return {};
  CB_ASSIGN(const bool behind, ownership.IsBehind(*gate));
  if (behind) {
    return Refuse(names.cold.Shown() +
                  " has had moves that this server does not know, and the table that they must be "
                  "compared with is missing; give it its name back, and run again");
  }
  return site.Do(TakeoverStep(names), [&]() -> Status {
    CB_TRY(ownership.BeginTakeover());
    return ownership.FinishTakeover(*gate);
  });
}

Status ReinstateAndReport(History& history, const sql::TableName& source) {
  Reinstated done;
  const auto reinstate = [&]() -> Result<std::int64_t> {
    CB_ASSIGN(done, ReinstateRows(history, source));
    return done.rows;
  };
  CB_TRY(history.site().Move({"reinstate", source.Shown(),
                              fmt::format("add the rows of {} that are neither hot nor cold to {}",
                                          source.Shown(), history.names().cold.Shown())},
                             reinstate));
  // The rows are safe where they are, so the command goes on.
  if (done.conflicts > 0)
    history.site().observer().Failed(ConflictsRemain(source, done.conflicts).value());
  return {};
}

// The ledger serves a whole database, so it stays ahead when one table is restored with its gate.
// It then counts batches that have just been set aside, and that come back as a new batch.
Status WriteOffUnmatchedBatches(History& history) {
  Ledger ledger = history.ledger();
  const std::string beyond_gate =
      fmt::format("state = 'done' AND cold_rows > 0 AND entry > {}", history.gate().last_batch);
  CB_ASSIGN(const std::int64_t counted, ledger.Total("SUM(cold_rows)", beyond_gate));
  if (counted == 0) return {};
  CB_ASSIGN(
      const std::int64_t set_aside,
      history.cold_server().Number("SELECT COUNT(*) FROM " + history.names().unmatched.Quoted()));
  // Rows are missing, which the ledger must go on showing.
  if (set_aside < counted) return {};
  CB_ASSIGN(std::vector<Entry> batches, ledger.Select(beyond_gate));
  for (Entry& batch : batches) {
    batch.cold = {};
    CB_TRY(ledger.Save(batch));
  }
  return {};
}

// The rows of moves that this server does not know may be hot here again, or may exist nowhere
// else. Only a comparison can tell, and it must also cover a partition that is staged here.
Status TakeInUnmatched(History& history) {
  const Names& names = history.names();
  if (history.site().execute()) CB_TRY(WriteOffUnmatchedBatches(history));
  CB_TRY(Recover(history));
  if (history.hot().key() != nullptr) return ReinstateAndReport(history, names.unmatched);
  history.site().observer().Failed(
      Refuse(fmt::format(
                 "without a key, it cannot be told which rows of {0} are hot here too; "
                 "once it has only the others, run `coldbase reinstate {1} --from {0} --execute`",
                 names.unmatched.Shown(), names.hot.Shown()))
          .value());
  return {};
}

// The previous owner may have restored or expired rows that this server still takes for cold.
// `returned` rows have just come back from batches that this server did not know.
Status CheckNoRowsGone(History& history, std::int64_t returned) {
  if (history.gate().first_batch == 0) return {};
  const Names& names = history.names();
  CB_ASSIGN(const std::int64_t expected, history.ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t rows,
            history.cold_server().Number(fmt::format(
                "SELECT COUNT(*) FROM {} WHERE {}", names.cold.Quoted(), history.gate().Admits())));
  if (rows >= expected) return {};
  // Rows that were restored and then moved again are missing from their first batch, and are among
  // those that came back. The ledger has no keys, so it cannot tell how many those are.
  const std::int64_t most = expected - rows;
  const std::string amount =
      returned == 0
          ? Counted(most, "row")
          : fmt::format("between {} and {} rows", std::max<std::int64_t>(most - returned, 0), most);
  return Fail(
      ErrorCode::kMissing,
      fmt::format(
          "{0} lacks {1} that this server's ledger counts, as when they were restored or "
          "expired later; `coldbase undrop` on the cold server lists them as {2}_removed_N "
          "until hbase_drop_retention has passed; undrop and reinstate those tables, or use "
          "a backup, and then run `coldbase verify {3} --accept --execute`",
          names.cold.Shown(), amount, names.cold.table, names.hot.Shown()));
}

// SQL for the cold rows that this server's ledger does not explain.
Result<std::string> UnknownRows(History& history, bool changes_owner) {
  const Gate& gate = history.gate();
  CB_ASSIGN(const bool behind, history.ownership().IsBehind(gate));
  // A row that is marked as leaving has the batch -1 - b. If this server has just handed such rows
  // over but is behind, the marks may be those of a later restore, which it never received.
  const std::int64_t lowest = gate.first_batch == 0 && behind ? 0 : -1 - gate.last_batch;
  std::string unknown =
      fmt::format("{} + 0 NOT BETWEEN {} AND {}", kBatch, lowest, gate.last_batch);

  // The previous owner may have finished a batch that is unfinished here, with other rows in it.
  // But once the unknown rows have been set aside, such a batch is this takeover's own work.
  const Result<bool> set_aside =
      history.cold_server().HasRows("SELECT 1 FROM " + history.names().unmatched.Quoted());
  if (changes_owner && (behind || !set_aside.value_or(false))) return unknown;
  CB_ASSIGN(const auto unfinished, history.ledger().Unfinished());
  for (const Entry& entry : unfinished)
    unknown += fmt::format(" AND {} <> {}", kBatch, entry.number);
  return unknown;
}

Status TakeOverHistory(History& history) {
  Site& site = history.site();
  const Names& names = history.names();
  sql::Connection& cold = history.cold_server();
  Ownership& ownership = history.ownership();
  CB_ASSIGN(const bool needed, ownership.NeedsTakeover(history.gate()));
  CB_ASSIGN(const std::string unknown, UnknownRows(history, needed));
  CB_ASSIGN(
      const std::uint64_t unknown_rows,
      cold.Number(fmt::format("SELECT COUNT(*) FROM {} WHERE {}", names.cold.Quoted(), unknown)));
  if (!needed && unknown_rows == 0) return {};

  const auto claim = [&]() -> Status {
    CB_TRY(ownership.BeginTakeover());
    CrashPoint("claimed");
    return history.gate().first_batch == 0 ? Status() : Unmark(history);
  };
  CB_TRY(site.Do(TakeoverStep(names), claim));
  if (unknown_rows > 0) {
    const auto set_aside = [&] {
      return MoveAside({cold, history.cold(), unknown}, names.unmatched);
    };
    CB_TRY(
        site.Do({"set_aside", names.unmatched.Shown(),
                 "move the cold rows that this server does not know to " + names.unmatched.Shown(),
                 unknown_rows},
                set_aside));
    CrashPoint("set-aside");
  }
  if (site.execute()) CB_TRY(history.RecordPosition());
  CB_ASSIGN(const bool has_unmatched, sql::Exists(cold, names.unmatched));
  const std::int64_t known_batch = history.gate().last_batch;
  if (has_unmatched || unknown_rows > 0) CB_TRY(TakeInUnmatched(history));
  if (site.execute()) CB_TRY(ownership.FinishTakeover(history.gate()));
  CB_ASSIGN(
      const std::int64_t returned,
      history.ledger().Total("SUM(cold_rows)", fmt::format("entry > {} AND subject LIKE '{}%'",
                                                           known_batch, kReinstated)));
  return CheckNoRowsGone(history, returned);
}

// The gate behind which the batches that the hot side does not know can be compared, when the gate
// or the ledger is missing. A backup from before the first move has neither, and knows no batch.
// Nullopt if there is nothing to compare, or if only `verify --accept` can settle a move.
Result<std::optional<Gate>> GateOfKnownBatches(History& history) {
  Gate gate = history.gate();
  gate.archive_id = *ArchiveIdOf(history.cold());
  const Ledger ledger(history.site().hot(), history.names(), gate.archive_id);
  CB_ASSIGN(const bool staged, StageHasRows(history));
  CB_ASSIGN(const auto unfinished, ledger.Unfinished());
  if (staged || !unfinished.empty()) return std::nullopt;
  if (!history.begun()) {
    CB_ASSIGN(gate.last_batch, ledger.Total("MAX(entry)", kBatches));
    if (gate.last_batch == 0) return gate;
  }
  CB_ASSIGN(const bool comparable,
            history.cold_server().Number(
                fmt::format("SELECT IFNULL(MIN({0}) >= 0 AND MAX({0}) > {1}, 0) FROM {2}", kBatch,
                            gate.last_batch, history.names().cold.Quoted())));
  return comparable ? std::optional(gate) : std::nullopt;
}

Status TakeOverBehind(History& history, const Gate& gate) {
  const Names& names = history.names();
  const auto create = [&]() -> Status {
    CB_TRY(history.Overwrite({}, gate));
    return history.ReadGate();
  };
  CB_TRY(history.site().Do({"create_table", names.gate.Shown(), "create " + names.gate.Shown()},
                           create));
  // In a plan the gate is still missing, and every batch would seem unknown.
  if (!history.site().execute() && gate.last_batch > history.gate().last_batch) {
    history.site().observer().Note(
        fmt::format("the batches after {} will be compared with the hot rows", gate.last_batch));
    return {};
  }
  CB_TRY(TakeOverHistory(history));
  // The views may be missing too.
  return history.site().execute() ? Prepare(history, {}, "") : Status();
}

}  // namespace

Status TakeOver(Site& site, const sql::TableName& name) {
  CB_ASSIGN(const bool exists, sql::Exists(site.hot(), name));
  if (!exists) return TakeOverWithoutTable(site, Names(name));
  CB_ASSIGN(const auto history, History::Open(site, name, true));
  CB_TRY(history->FindColdOfAnyOwner());
  // This reports a cold table that should be there.
  if (!history->has_cold()) return history->OpenCold();
  const Names& names = history->names();
  if (history->begun() && ArchiveIdOf(history->cold()) != history->gate().archive_id) {
    return Refuse(fmt::format(
        "{0} belongs to another cold table than {1}; check --cold-defaults-file, or drop {0} if "
        "that really is the table's history",
        names.gate.Shown(), names.cold.Shown()));
  }
  CB_ASSIGN(const bool has_ledger, sql::Exists(site.hot(), names.ledger));
  if (history->begun() && has_ledger) return TakeOverHistory(*history);
  CB_ASSIGN(const auto gate, GateOfKnownBatches(*history));
  // A gate cannot stand in for the ledger's counts and digests.
  if (!gate || history->begun()) {
    site.observer().Note(
        fmt::format("the gate or the ledger is missing; finish the takeover with `coldbase verify "
                    "{} --accept --execute`",
                    names.hot.Shown()));
  }
  if (gate) return TakeOverBehind(*history, *gate);
  return site.Do(TakeoverStep(names), [&] { return history->ownership().BeginTakeover(); });
}

Status Reinstate(Site& site, const sql::TableName& name, const sql::TableName& source) {
  CB_ASSIGN(const auto history, History::Open(site, name, true));
  CB_TRY(history->OpenCold());
  if (!history->has_cold()) return Refuse("no rows have been moved from this table");
  CB_ASSIGN(const bool exists, sql::Exists(history->cold_server(), source));
  if (!exists) {
    return Fail(ErrorCode::kNoSuchTable,
                source.Shown() + " is not on the cold server; `coldbase undrop` it there first");
  }
  CB_TRY(Prepare(*history, {}, ""));
  return ReinstateAndReport(*history, source);
}

}  // namespace coldbase::tiering
