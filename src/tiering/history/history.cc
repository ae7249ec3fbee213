#include "tiering/history/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/crash_point.h"
#include "base/random.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/history/cold_schema.h"
#include "tiering/history/new_columns.h"
#include "tiering/history/renames.h"
#include "tiering/history/set_aside.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMostRanges = 200;

std::string AcceptAdvice(const Names& names) {
  return fmt::format(
      "or take the cold rows as they are with `coldbase verify {} --accept --execute`",
      names.hot.Shown());
}

}  // namespace

Result<std::unique_ptr<History>> History::Open(Site& site, const sql::TableName& name,
                                               bool to_change) {
  auto history = std::make_unique<History>(site, name);
  history->to_change_ = to_change;
  history->changing_ = to_change && site.execute();
  CB_TRY(site.Use(name.database));
  if (history->changing_) CB_TRY(history->hot_lock_.Take(site, site.hot(), name));
  CB_ASSIGN(history->shape_, history->Shape());
  CB_ASSIGN(history->hot_, sql::Describe(site.hot(), name));
  if (history->hot_.engine != "InnoDB") {
    return Fail(
        ErrorCode::kUnsupported,
        fmt::format("the table is in {}, and rows can leave only InnoDB safely; convert it, "
                    "or move all of it with ALTER TABLE ... ENGINE=HBASE",
                    history->hot_.engine));
  }
  if (to_change) CB_TRY(site.CheckReady(history->names_.Tables(!site.two_servers())));
  CB_TRY(history->ReadGate());
  return history;
}

Status History::ReadGate() {
  CB_ASSIGN(const auto gate, Gate::Read(site_.hot(), names_));
  gate_ = gate.value_or(Gate());
  return {};
}

Result<std::vector<sql::Record>> History::Shape() {
  CB_ASSIGN(auto shape, site_.hot().Query("SHOW FULL COLUMNS FROM " + names_.hot.Quoted()));
  CB_ASSIGN(const std::string engine, sql::EngineOf(site_.hot(), names_.hot));
  shape.emplace_back(std::array<sql::Value, 1>{engine});
  return shape;
}

Status History::CheckUnaltered() {
  CB_TRY(site_.hot().Run("SELECT 1 FROM " + names_.hot.Quoted() + " LIMIT 0"));
  CB_ASSIGN(const auto shape, Shape());
  if (shape == shape_) return {};
  return Fail(ErrorCode::kTableChanged, "the table was altered meanwhile; run again");
}

Status History::FindColdOfAnyOwner() {
  if (cold_server_ != nullptr) return {};
  CB_ASSIGN(sql::Connection* const server, site_.Cold());
  if (changing_) {
    CB_TRY(cold_lock_.Take(site_, *server, names_.cold));
    CB_TRY(site_.CheckColdReady(names_.cold.database));
  }
  CB_ASSIGN(const bool exists, sql::Exists(*server, names_.cold));
  if (exists) {
    CB_TRY(server->Run("USE " + sql::QuoteName(names_.cold.database)));
    CB_ASSIGN(cold_, sql::Describe(*server, names_.cold));
    if (!ArchiveIdOf(*cold_)) {
      return Refuse(names_.cold.Shown() + " was not made by Coldbase; rename it");
    }
    if (changing_ && cold_->engine != "HBASE") {
      return Refuse(fmt::format("{0} is in {1}; run: ALTER TABLE {2} ENGINE=HBASE SNAPSHOTS=NO",
                                names_.cold.Shown(), cold_->engine, names_.cold.Quoted()));
    }
  }
  cold_server_ = server;
  return LoadOwnership();
}

Status History::LoadOwnership() {
  if (!to_change_ || !cold_) return {};
  CB_ASSIGN(ownership_, Ownership::Load(site_, names_, *ArchiveIdOf(*cold_)));
  return {};
}

Status History::CheckOwnership(bool rebuilding) {
  if (!ownership_) return {};
  // A plan holds no lock, so another run may have advanced the record since the gate was read.
  CB_ASSIGN(const auto gate, Gate::Read(site_.hot(), names_));
  return ownership_->Check(gate.value_or(Gate()), rebuilding);
}

Status History::RecordOwner() {
  if (!changing_) return {};
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(site_.hot()));
  TableIds ids = catalog.IdsOf(names_.hot);
  // The ids of retired partitions do no harm, so only a new id is worth a write.
  if (std::ranges::includes(ownership_->table_ids(), ids)) return RecordPosition();
  return ownership_->Save(gate_, std::move(ids));
}

Status History::FindCold() {
  CB_TRY(FindColdOfAnyOwner());
  return CheckOwnership(true);
}

Status History::OpenCold() {
  CB_TRY(FindColdOfAnyOwner());
  if (cold_ && ArchiveIdOf(*cold_) != gate_.archive_id) {
    return Refuse(fmt::format(
        "{} is missing or belongs to another cold table than {}; check the "
        "servers, restore it from a backup, {}; after a restore from a backup that is older "
        "than the first move, run `coldbase takeover {} --execute` instead",
        names_.gate.Shown(), names_.cold.Shown(), AcceptAdvice(names_), names_.hot.Shown()));
  }
  if (ownership_) {
    CB_ASSIGN(const bool has_ledger, sql::Exists(site_.hot(), names_.ledger));
    if (!has_ledger) return LedgerDisagrees();
    CB_TRY(CheckOwnership(false));
  }
  if (std::exchange(checks_renames_, false) && (ownership_ || !begun())) {
    CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(site_.hot()));
    CB_TRY(CheckNoRename(site_, hot_, ownership_ ? &*ownership_ : nullptr, catalog));
  }
  if (cold_ || gate_.last_batch == 0) return {};
  return Fail(
      ErrorCode::kMissing,
      fmt::format("{} is missing, though rows were moved there; check --cold-defaults-file, "
                  "restore it from a backup, or drop {} to start afresh",
                  names_.cold.Shown(), names_.gate.Shown()));
}

Status History::ChangeCold(const Step& step, const std::string& statement) {
  return site_.Do(step, [&]() -> Status {
    CB_TRY(RunDdl(site_, *cold_server_, names_.cold, statement));
    CB_ASSIGN(cold_, sql::Describe(*cold_server_, names_.cold));
    return {};
  });
}

Status History::EstablishGate(const std::string& time_column) {
  if (!changing_) return {};
  Gate gate = gate_;
  if (!begun()) {
    CB_TRY(CreateRecordTables());
    gate.archive_id = static_cast<std::int64_t>(RandomId() >> 1 | 1);
  }
  gate.hot_columns = sql::NameList(hot_.columns);
  if (!time_column.empty()) gate.time_column = time_column;
  if (gate == gate_) return {};
  CB_TRY(gate.Save(site_.hot(), names_));
  gate_ = gate;
  CrashPoint("gate-made");
  return {};
}

Status History::Establish(const ColdDesign& design, const std::string& time_column) {
  if (hot_.Find(kBatch) != nullptr) {
    return Refuse(fmt::format("the table has a column {}, a name that Coldbase needs", kBatch));
  }
  CB_ASSIGN(const ColdKeys keys, DesignKeys(hot_, design));
  if (cold_) CB_TRY(Align(hot_));
  if (cold_) CB_TRY(CheckKeysFit(hot_, *cold_, keys));
  CB_TRY(EstablishGate(time_column));
  if (cold_) return AddIndexes(design);
  if (!keys.note.empty()) site_.observer().Note(keys.note);
  CB_TRY(ChangeCold({"create_table", names_.cold.Shown(), "create " + names_.cold.Shown()},
                    CreateColdTable(names_.cold, hot_, keys, design.options, gate_.archive_id)));
  return LoadOwnership();
}

// Only those that the policy names: adding an index rewrites the table.
Status History::AddIndexes(const ColdDesign& design) {
  const auto has = [&](const std::vector<sql::KeyPart>& parts) {
    return std::ranges::find(cold_->indexes, parts, &sql::Index::parts) != cold_->indexes.end();
  };
  ColdDesign named = design;
  if (!named.indexes) named.indexes.emplace();
  CB_ASSIGN(const ColdKeys keys, DesignKeys(hot_, named));
  if (!design.key.empty() && !keys.primary.empty() && !has(keys.primary)) {
    return Refuse(
        fmt::format("{0} has another key than cold_key; correct the policy, or run: ALTER "
                    "TABLE {1} DROP PRIMARY KEY, ADD PRIMARY KEY {2}",
                    names_.cold.Shown(), names_.cold.Quoted(), sql::SpellParts(keys.primary)));
  }
  for (const sql::Index& index : keys.indexes) {
    if (has(index.parts) || index.name == kBatch) continue;
    const std::string parts = sql::SpellParts(index.parts);
    CB_TRY(
        ChangeCold({"add_index", parts, fmt::format("index {} by {}", names_.cold.Shown(), parts)},
                   fmt::format("ALTER TABLE {} ADD {}KEY {}", names_.cold.Quoted(),
                               index.unique ? "UNIQUE " : "", parts)));
  }
  return {};
}

Status History::Align(const sql::Table& source) {
  CB_ASSIGN(const sql::Columns missing, PlanNewColumns(*this, source));
  for (const sql::Column& column : missing) {
    CB_TRY(ChangeCold({"add_column", column.name,
                       fmt::format("add column {} to {}", column.name, names_.cold.Shown())},
                      AddColumn(source, *cold_, column)));
  }
  return {};
}

Failure History::LedgerDisagrees() const {
  return Refuse(
      fmt::format("{} is missing or does not agree with {}; restore both from one backup, {}",
                  names_.ledger.Shown(), names_.gate.Shown(), AcceptAdvice(names_)));
}

Status History::CheckNothingHidden() {
  CB_ASSIGN(const std::int64_t last, ledger().Total("MAX(entry)", "cold_rows > 0"));
  if (last > gate_.last_batch) return LedgerDisagrees();
  // The engine knows the count, so the scan is only for a table that has been written by hand.
  CB_ASSIGN(const std::int64_t expected, ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t rows,
            cold_server_->Number("SELECT COUNT(*) FROM " + names_.cold.Quoted()));
  return rows == expected ? Status() : CheckNoUnknownBatch({});
}

Status History::CheckNoUnknownBatch(std::span<const Entry> unfinished) {
  // A withdrawal that is under way has marked rows with negative batches.
  const bool marking =
      gate_.first_batch == 0 || !std::ranges::all_of(unfinished, &Entry::BringsRows);
  std::string unknown = fmt::format("{} NOT BETWEEN {} AND {}", kBatch,
                                    marking ? -1 - gate_.last_batch : 0, gate_.last_batch);
  for (const Entry& entry : unfinished)
    unknown += fmt::format(" AND {} <> {}", kBatch, entry.number);
  CB_ASSIGN(const bool found, cold_server_->HasRows(fmt::format("SELECT 1 FROM {} WHERE {}",
                                                                names_.cold.Quoted(), unknown)));
  if (!found) return {};
  return Refuse(fmt::format(
      "{} has rows of moves that the ledger does not know, as when the hot server has gone back in "
      "time; {}",
      names_.cold.Shown(), TakeoverAdvice(names_)));
}

Status History::Commit(sql::Transaction& transaction, std::span<const Entry> entries,
                       const Gate& gate) {
  if (!transaction.open()) return transaction.Commit();
  if (gate.last_batch < gate_.last_batch) {
    return Fail(ErrorCode::kInternal,
                "a later batch has overtaken this one; restore it, and run again");
  }
  CB_TRY(SaveAndCommit(transaction, ledger(), entries, gate));
  gate_ = gate;
  return {};
}

Status History::Overwrite(std::span<const Entry> entries, const Gate& gate) {
  CB_TRY(CreateRecordTables());
  sql::Transaction transaction(site_.hot());
  CB_TRY(transaction.Begin());
  CB_TRY(SaveAndCommit(transaction, {site_.hot(), names_, gate.archive_id}, entries, gate));
  // A ledger that has been rebuilt may lack entries that the cold side has seen.
  CB_ASSIGN(const bool needs_takeover, ownership_->NeedsTakeover(gate));
  if (!needs_takeover) return ownership_->Save(gate);
  CB_TRY(ownership_->BeginTakeover());
  return ownership_->FinishTakeover(gate);
}

Status History::CreateRecordTables() {
  CB_TRY(Ledger::Create(site_.hot(), names_));
  return Gate::CreateTable(site_.hot(), names_);
}

Status History::SaveAndCommit(sql::Transaction& transaction, Ledger target,
                              std::span<const Entry> entries, const Gate& gate) {
  for (const Entry& entry : entries) CB_TRY(target.Save(entry));
  CB_TRY(gate.Save(site_.hot(), names_));
  return transaction.Commit();
}

Reach History::ReachOf(const sql::Column& column, std::string low, std::string high) {
  return {column.name, TypeFingerprint(column), std::move(low), std::move(high)};
}

std::string History::Around(std::span<const Entry> entries) const {
  if (entries.empty() || entries.size() > kMostRanges) return "TRUE";
  std::vector<std::string> ranges;
  for (const Entry& entry : entries) {
    const sql::Column* column = cold_->Find(entry.reach.column);
    if (column == nullptr || TypeFingerprint(*column) != entry.reach.type) return "TRUE";
    ranges.push_back(fmt::format("{} BETWEEN {} AND {}", sql::Operand(*column),
                                 sql::Literal(*column, entry.reach.low),
                                 sql::Literal(*column, entry.reach.high)));
  }
  return '(' + Join(ranges, " OR ") + ')';
}

std::string History::RowsOf(const Entry& entry) const {
  return fmt::format("{} = {} AND {}", kBatch, entry.number, Around({&entry, 1}));
}

Status History::DeleteRowsOf(const Entry& entry) {
  if (entry.number <= gate_.last_batch) {
    return Refuse(
        fmt::format("ledger entry {} is unfinished, though {} has let its rows in; restore "
                    "both from one backup",
                    entry.number, names_.gate.Shown()));
  }
  // The owner may have committed this batch, and died before it could record that.
  if (ownership_->unproven()) {
    CB_TRY(KeepForRetention(site_, {*cold_server_, *cold_, RowsOf(entry)},
                            names_.Removed(entry.number)));
  }
  return cold_server_->Run(
      fmt::format("DELETE FROM {} WHERE {}", names_.cold.Quoted(), RowsOf(entry)));
}

Status History::Discard(const Entry& entry) {
  CB_TRY(DeleteRowsOf(entry));
  CrashPoint("discarding");
  return ledger().Remove(entry);
}

}  // namespace coldbase::tiering
