#include "tiering/archived_table/archived_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/crash_point.h"
#include "base/random.h"
#include "base/text.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/new_columns.h"
#include "tiering/archived_table/renames.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/servers/tier_status.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMaxRanges = 200;

std::string AcceptAdvice(const ArchiveNames& names) {
  return fmt::format(
      "or take the cold rows as they are with `coldbase verify {} --accept --execute`",
      names.hot.Shown());
}

}  // namespace

Result<std::unique_ptr<ArchivedTable>> ArchivedTable::Open(Servers& servers,
                                                           const sql::TableName& name,
                                                           bool to_change) {
  auto archived = std::make_unique<ArchivedTable>(servers, name);
  archived->to_change_ = to_change;
  archived->changing_ = to_change && servers.execute();
  CB_TRY(servers.Use(name.database));
  if (archived->changing_) CB_TRY(archived->hot_lock_.Take(servers, servers.hot(), name));
  CB_ASSIGN(archived->definition_, archived->ReadDefinition());
  CB_ASSIGN(archived->hot_, sql::Describe(servers.hot(), name));
  if (archived->hot_.engine != "InnoDB") {
    return Fail(
        ErrorCode::kUnsupported,
        fmt::format("the table is in {}, and rows can leave only InnoDB safely; convert it, "
                    "or move all of it with ALTER TABLE ... ENGINE=HBASE",
                    archived->hot_.engine));
  }
  if (to_change) {
    CB_ASSIGN(const bool tiered, IsTiered(servers.hot(), name));
    if (tiered) {
      return Fail(ErrorCode::kUnsupported,
                  "the table is tiered, and this command is only for a table with a cold table");
    }
    CB_TRY(servers.CheckReadyToMove(archived->names_.Tables(!servers.two_servers())));
  }
  CB_TRY(archived->ReadWatermark());
  return archived;
}

Status ArchivedTable::ReadWatermark() {
  CB_ASSIGN(const auto watermark, Watermark::Read(servers_.hot(), names_));
  watermark_ = watermark.value_or(Watermark());
  return {};
}

Result<std::vector<sql::Record>> ArchivedTable::ReadDefinition() {
  CB_ASSIGN(auto definition, servers_.hot().Query("SHOW FULL COLUMNS FROM " + names_.hot.Quoted()));
  CB_ASSIGN(const std::string engine, sql::EngineOf(servers_.hot(), names_.hot));
  definition.emplace_back(std::array<sql::Value, 1>{engine});
  return definition;
}

Status ArchivedTable::CheckUnaltered() {
  CB_TRY(servers_.hot().Run("SELECT 1 FROM " + names_.hot.Quoted() + " LIMIT 0"));
  CB_ASSIGN(const auto definition, ReadDefinition());
  if (definition == definition_) return {};
  return Fail(ErrorCode::kTableChanged, "the table was altered meanwhile; run again");
}

Status ArchivedTable::FindColdOfAnyOwner() {
  if (cold_server_ != nullptr) return {};
  CB_ASSIGN(sql::Connection* const server, servers_.Cold());
  if (changing_) {
    CB_TRY(cold_lock_.Take(servers_, *server, names_.cold));
    CB_TRY(servers_.CheckColdReady(names_.cold.database));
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

Status ArchivedTable::LoadOwnership() {
  if (!to_change_ || !cold_) return {};
  CB_ASSIGN(ownership_, Ownership::Load(servers_, names_, *ArchiveIdOf(*cold_)));
  return {};
}

Status ArchivedTable::CheckOwnership(bool rebuilding) {
  if (!ownership_) return {};
  // A dry run holds no run lock, so another run may have advanced the ownership record since Open
  // read the watermark. An old watermark would make this server seem to be behind.
  CB_ASSIGN(const auto watermark, Watermark::Read(servers_.hot(), names_));
  return ownership_->Check(watermark.value_or(Watermark()), rebuilding);
}

// The catalog lists every InnoDB table of the server, so it is read only once.
Status ArchivedTable::LoadCatalog() {
  if (catalog_) return {};
  CB_ASSIGN(catalog_, InnoDbCatalog::Read(servers_.hot()));
  return {};
}

Status ArchivedTable::RecordOwner() {
  if (!changing_) return {};
  CB_TRY(LoadCatalog());
  TableIds ids = catalog_->IdsOf(names_.hot);
  // The record may still list the ids of partitions that have been retired. That does no harm, so
  // the ids are written only when the table has a new one.
  if (std::ranges::includes(ownership_->table_ids(), ids)) return RecordPosition();
  return ownership_->Save(watermark_, std::move(ids));
}

Status ArchivedTable::FindCold() {
  CB_TRY(FindColdOfAnyOwner());
  return CheckOwnership(true);
}

Status ArchivedTable::OpenCold() {
  CB_TRY(FindColdOfAnyOwner());
  if (cold_ && ArchiveIdOf(*cold_) != watermark_.archive_id) {
    return Refuse(fmt::format(
        "{} is missing or belongs to another cold table than {}; check the "
        "servers, restore it from a backup, {}; after a restore from a backup that is older "
        "than the first move, run `coldbase takeover {} --execute` instead",
        names_.watermark.Shown(), names_.cold.Shown(), AcceptAdvice(names_), names_.hot.Shown()));
  }
  if (ownership_) {
    CB_ASSIGN(const bool has_ledger, sql::Exists(servers_.hot(), names_.ledger));
    if (!has_ledger) return LedgerDisagrees();
    CB_TRY(CheckOwnership(false));
  }
  if (std::exchange(checks_renames_, false) && (ownership_ || !has_watermark())) {
    CB_TRY(LoadCatalog());
    CB_TRY(CheckNoRename(servers_, hot_, ownership_ ? &*ownership_ : nullptr, *catalog_));
  }
  if (cold_ || watermark_.last_batch == 0) return {};
  return Fail(
      ErrorCode::kMissing,
      fmt::format("{} is missing, though rows were moved there; check --cold-defaults-file, "
                  "restore it from a backup, or drop {} to start afresh",
                  names_.cold.Shown(), names_.watermark.Shown()));
}

Status ArchivedTable::AlterColdTable(const Step& step, const std::string& statement) {
  return servers_.RunStep(step, [&]() -> Status {
    CB_TRY(RunDdl(servers_, *cold_server_, names_.cold, statement));
    CB_ASSIGN(cold_, sql::Describe(*cold_server_, names_.cold));
    return {};
  });
}

Status ArchivedTable::EnsureWatermark(const std::string& time_column) {
  if (!changing_) return {};
  Watermark watermark = watermark_;
  if (!has_watermark()) {
    CB_TRY(CreateRecordTables());
    watermark.archive_id = static_cast<std::int64_t>(RandomId() >> 1 | 1);
  }
  watermark.hot_columns = sql::NameList(hot_.columns);
  if (!time_column.empty()) watermark.time_column = time_column;
  if (watermark == watermark_) return {};
  CB_TRY(watermark.Save(servers_.hot(), names_));
  watermark_ = watermark;
  CrashPoint("gate-made");
  return {};
}

Status ArchivedTable::EnsureTables(const ColdDesign& design, const std::string& time_column) {
  if (hot_.Find(kBatch) != nullptr) {
    return Refuse(fmt::format("the table has a column {}, a name that Coldbase needs", kBatch));
  }
  CB_ASSIGN(const ColdKeys keys, DesignKeys(hot_, design));
  if (cold_) CB_TRY(AlignColdColumns(hot_));
  if (cold_) CB_TRY(CheckKeysFit(hot_, *cold_, keys));
  CB_TRY(EnsureWatermark(time_column));
  if (cold_) return AddIndexes(design);
  if (!keys.note.empty()) servers_.observer().Note(keys.note);
  CB_TRY(AlterColdTable(
      {"create_table", names_.cold.Shown(), "create " + names_.cold.Shown()},
      CreateColdTable(names_.cold, hot_, keys, design.options, watermark_.archive_id)));
  return LoadOwnership();
}

// Adding an index rewrites the cold table, so this adds only the indexes that the policy names, and
// not those that the hot table has gained.
Status ArchivedTable::AddIndexes(const ColdDesign& design) {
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
                    names_.cold.Shown(), names_.cold.Quoted(), sql::FormatKeyParts(keys.primary)));
  }
  for (const sql::Index& index : keys.indexes) {
    if (has(index.parts) || index.name == kBatch) continue;
    const std::string parts = sql::FormatKeyParts(index.parts);
    CB_TRY(AlterColdTable(
        {"add_index", parts, fmt::format("index {} by {}", names_.cold.Shown(), parts)},
        fmt::format("ALTER TABLE {} ADD {}KEY {}", names_.cold.Quoted(),
                    index.unique ? "UNIQUE " : "", parts)));
  }
  return {};
}

Status ArchivedTable::AlignColdColumns(const sql::Table& source) {
  CB_ASSIGN(const sql::Columns missing, PlanNewColumns(*this, source));
  for (const sql::Column& column : missing) {
    CB_TRY(AlterColdTable({"add_column", column.name,
                           fmt::format("add column {} to {}", column.name, names_.cold.Shown())},
                          AddColumn(source, *cold_, column)));
  }
  return {};
}

Failure ArchivedTable::LedgerDisagrees() const {
  return Refuse(
      fmt::format("{} is missing or does not agree with {}; restore both from one backup, {}",
                  names_.ledger.Shown(), names_.watermark.Shown(), AcceptAdvice(names_)));
}

Status ArchivedTable::CheckNothingHidden() {
  CB_ASSIGN(const std::int64_t last, ledger().Total("MAX(entry)", "cold_rows > 0"));
  if (last > watermark_.last_batch) return LedgerDisagrees();
  // The engine knows the count of rows without a scan. If it matches the ledger, the scan for
  // unknown batches is skipped.
  CB_ASSIGN(const std::int64_t expected, ledger().Total("SUM(cold_rows)"));
  CB_ASSIGN(const std::int64_t rows,
            cold_server_->Number("SELECT COUNT(*) FROM " + names_.cold.Quoted()));
  return rows == expected ? Status() : CheckNoUnknownBatch({});
}

// As in Watermark::VisibleRows, the "+ 0" keeps an index on the batch column from being chosen.
std::string ArchivedTable::UnknownBatches(bool marks_are_known,
                                          std::span<const LedgerEntry> unfinished) const {
  const std::int64_t last = watermark_.last_batch;
  std::string unknown =
      fmt::format("{} + 0 NOT BETWEEN {} AND {}", kBatch, marks_are_known ? -1 - last : 0, last);
  for (const LedgerEntry& entry : unfinished)
    unknown += fmt::format(" AND {} <> {}", kBatch, entry.number);
  return unknown;
}

Status ArchivedTable::CheckNoUnknownBatch(std::span<const LedgerEntry> unfinished) {
  // Negative batches are expected only while a removal of cold rows is unfinished.
  const bool marking =
      watermark_.hides_marked_rows() || !std::ranges::all_of(unfinished, &LedgerEntry::IsBatch);
  const std::string unknown = UnknownBatches(marking, unfinished);
  CB_ASSIGN(const bool found, cold_server_->HasRows(fmt::format("SELECT 1 FROM {} WHERE {}",
                                                                names_.cold.Quoted(), unknown)));
  if (!found) return {};
  return Refuse(fmt::format(
      "{} has rows of moves that the ledger does not know, as when the hot server has gone back in "
      "time; {}",
      names_.cold.Shown(), TakeoverAdvice(names_)));
}

Status ArchivedTable::Commit(sql::Transaction& transaction, std::span<const LedgerEntry> entries,
                             const Watermark& watermark) {
  if (!transaction.open()) return transaction.Commit();
  if (watermark.last_batch < watermark_.last_batch) {
    return Fail(ErrorCode::kInternal,
                "a later batch has overtaken this one; restore it, and run again");
  }
  CB_TRY(SaveAndCommit(transaction, ledger(), entries, watermark));
  watermark_ = watermark;
  return {};
}

Status ArchivedTable::PublishBatch(sql::Transaction& transaction, const LedgerEntry& entry) {
  Watermark raised = watermark_;
  raised.last_batch = entry.number;
  return Commit(transaction, {&entry, 1}, raised);
}

Status ArchivedTable::PublishBatch(const LedgerEntry& entry) {
  sql::Transaction transaction(servers_.hot());
  CB_TRY(transaction.Begin());
  return PublishBatch(transaction, entry);
}

Status ArchivedTable::Overwrite(std::span<const LedgerEntry> entries, const Watermark& watermark) {
  CB_TRY(CreateRecordTables());
  sql::Transaction transaction(servers_.hot());
  CB_TRY(transaction.Begin());
  CB_TRY(SaveAndCommit(transaction, {servers_.hot(), names_, watermark.archive_id}, entries,
                       watermark));
  // A rebuilt ledger may lack entries that the ownership record has seen. This server would then
  // seem to be behind at every later run, so it takes the archive over.
  CB_ASSIGN(const bool needs_takeover, ownership_->NeedsTakeover(watermark));
  if (!needs_takeover) return ownership_->Save(watermark);
  CB_TRY(ownership_->BeginTakeover());
  return ownership_->FinishTakeover(watermark);
}

Status ArchivedTable::CreateRecordTables() {
  CB_TRY(Ledger::Create(servers_.hot(), names_));
  return Watermark::CreateTable(servers_.hot(), names_);
}

Status ArchivedTable::SaveAndCommit(sql::Transaction& transaction, Ledger target,
                                    std::span<const LedgerEntry> entries,
                                    const Watermark& watermark) {
  for (const LedgerEntry& entry : entries) CB_TRY(target.Save(entry));
  CB_TRY(watermark.Save(servers_.hot(), names_));
  return transaction.Commit();
}

KeyRange ArchivedTable::MakeKeyRange(const sql::Column& column, std::string low, std::string high) {
  return {column.name, TypeFingerprint(column), std::move(low), std::move(high)};
}

std::string ArchivedTable::KeyRangesOf(std::span<const LedgerEntry> entries) const {
  if (entries.empty() || entries.size() > kMaxRanges) return "TRUE";
  std::vector<std::string> ranges;
  for (const LedgerEntry& entry : entries) {
    const sql::Column* column = cold_->Find(entry.key_range.column);
    if (column == nullptr || TypeFingerprint(*column) != entry.key_range.type) return "TRUE";
    ranges.push_back(fmt::format("{} BETWEEN {} AND {}", sql::Operand(*column),
                                 sql::Literal(*column, entry.key_range.low),
                                 sql::Literal(*column, entry.key_range.high)));
  }
  return '(' + Join(ranges, " OR ") + ')';
}

std::string ArchivedTable::RowsOf(const LedgerEntry& entry) const {
  return fmt::format("{} = {} AND {}", kBatch, entry.number, KeyRangesOf({&entry, 1}));
}

Status ArchivedTable::DeleteRowsOf(const LedgerEntry& entry) {
  if (entry.number <= watermark_.last_batch) {
    return Refuse(
        fmt::format("ledger entry {} is unfinished, though {} makes its rows visible; restore "
                    "both from one backup",
                    entry.number, names_.watermark.Shown()));
  }
  // If this server is a copy, the real owner may have published this batch and died before it could
  // record that. These rows would then be the only copy.
  if (ownership_->unproven()) {
    CB_TRY(CopyForRetention(servers_, {*cold_server_, *cold_, RowsOf(entry)},
                            names_.RetentionTable(entry.number)));
  }
  return cold_server_->Run(
      fmt::format("DELETE FROM {} WHERE {}", names_.cold.Quoted(), RowsOf(entry)));
}

Status ArchivedTable::DiscardBatch(const LedgerEntry& entry) {
  CB_TRY(DeleteRowsOf(entry));
  CrashPoint("discarding");
  return ledger().Remove(entry);
}

}  // namespace coldbase::tiering
