#include "tiering/archived_table/renames.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/servers/replicas.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kWatermarkSuffix = "_cold_gate";
constexpr std::size_t kMaxNameLength = 64;

// Returns the hot table that a watermark table belongs to. A long name was cut to make room for the
// suffix, and then only the ledger has the full name.
Result<sql::TableName> TableOfWatermark(sql::Connection& hot, const sql::TableName& watermark) {
  const ArchiveNames guess(
      {watermark.database,
       watermark.table.substr(0, watermark.table.size() - kWatermarkSuffix.size())});
  if (watermark.table.size() < kMaxNameLength) return guess.hot;
  const auto recorded = hot.Texts("SELECT DISTINCT table_name FROM " + guess.ledger.Quoted());
  if (recorded.Is(ErrorCode::kNoSuchTable)) return guess.hot;
  if (!recorded) return Fail(recorded.error());
  for (const std::string& name : *recorded) {
    const ArchiveNames names({watermark.database, name});
    if (names.watermark == watermark) return names.hot;
  }
  return guess.hot;
}

// Whether `other` is the name under which an online schema change leaves the original of `table`.
// The copy that took its place has the same rows, so the archive stays under the table's name.
bool IsReplacedOriginal(const sql::TableName& other, const sql::TableName& table) {
  return other.database == table.database && other.table.starts_with('_') &&
         (other.table.ends_with("_old") || other.table.ends_with("_del"));
}

// Whether the table has more than half of the columns that the watermark recorded. An exact match
// is not required, because a rename may come with other changes.
Result<bool> HasMostColumns(const sql::Table& table, const Watermark& watermark) {
  CB_ASSIGN(const auto columns, sql::SplitNames(watermark.hot_columns, ','));
  const auto kept = std::ranges::count_if(
      columns, [&](const std::string& name) { return table.Find(name) != nullptr; });
  return 2 * kept > std::ssize(columns);
}

// Whether the archive under `names` seems to belong to `table`.
Result<bool> WasRenamedFrom(Servers& servers, const sql::Table& table, bool has_archive,
                            const ArchiveNames& names, const InnoDbCatalog& catalog) {
  // Examining an archive costs several queries. So an archive in another database is skipped if a
  // table of its name still exists.
  const bool same_database = names.hot.database == table.name.database;
  if (!same_database && !catalog.IdsOf(names.hot).empty()) return false;
  const auto found = Watermark::Read(servers.hot(), names);
  // The account may have no right to read that watermark, or the table may be the application's own
  // and only be named like one.
  if (found.Is(ErrorCode::kRefused) || found.Is(ErrorCode::kAlreadyExists)) return false;
  CB_ASSIGN(const auto watermark, found);
  if (!watermark) return false;
  CB_ASSIGN(const Ownership ownership, Ownership::Load(servers, names, watermark->archive_id));
  const TableIds ids = ownership.table_ids();
  if (Overlap(ids, catalog.IdsOf(names.hot))) return false;
  if (Overlap(ids, catalog.IdsOf(table.name))) return true;

  // The InnoDB ids are unknown, or a rebuild has changed them. The remaining evidence is an archive
  // whose hot table is missing and had similar columns. Many databases may have tables with the
  // same columns, so an archive in another database counts only if no ids were recorded at all.
  if (has_archive || !catalog.Holding(ids).empty()) return false;
  if (!same_database && !ids.empty()) return false;
  CB_ASSIGN(const bool table_exists, sql::Exists(servers.hot(), names.hot));
  return table_exists ? false : HasMostColumns(table, *watermark);
}

Failure RenamedFrom(const sql::TableName& before, const sql::TableName& after,
                    const sql::TableName& table) {
  return Refuse(fmt::format(
      "{0} seems to have been renamed to {1}, and its cold rows are still under the old name; to "
      "have them follow, run `coldbase relink {1} --from {0} --execute`; to leave the histories as "
      "they are, "
      "run `coldbase relink {2} --execute`",
      before.Shown(), after.Shown(), table.Shown()));
}

}  // namespace

Result<std::vector<sql::TableName>> ListArchivedTables(sql::Connection& hot) {
  CB_ASSIGN(const auto watermarks,
            hot.Query("SELECT table_schema, table_name FROM information_schema.tables WHERE "
                      "table_name LIKE '%\\_cold\\_gate' ORDER BY 1, 2"));
  std::vector<sql::TableName> tables;
  for (const sql::Record& watermark : watermarks) {
    CB_ASSIGN(tables.emplace_back(), TableOfWatermark(hot, {watermark.Text(0), watermark.Text(1)}));
  }
  return tables;
}

Result<std::vector<sql::TableName>> ListArchivedTablesOnBothServers(Servers& servers) {
  CB_ASSIGN(auto tables, ListArchivedTables(servers.hot()));
  if (!servers.two_servers()) {
    CB_ASSIGN(const bool has_engine, HasEngine(servers.hot()));
    if (!has_engine) return tables;
  }
  CB_ASSIGN(sql::Connection* const cold, servers.Cold());
  CB_ASSIGN(const auto cold_tables,
            cold->Query(fmt::format(
                "SELECT table_schema, table_name FROM information_schema.columns WHERE table_name "
                "LIKE '%\\_cold' AND column_name = '{}' ORDER BY 1, 2",
                kBatch)));
  for (const sql::Record& row : cold_tables) {
    const sql::TableName cold_table{row.Text(0), row.Text(1)};
    const auto is_its_table = [&](const sql::TableName& table) {
      return ArchiveNames(table).cold == cold_table;
    };
    if (std::ranges::any_of(tables, is_its_table)) continue;
    // A long name is cut, so the hot table's name cannot be worked out from the cold one's.
    CB_ASSIGN(const auto names,
              servers.hot().Texts("SELECT table_name FROM information_schema.tables WHERE "
                                  "table_schema = " +
                                  sql::QuoteText(cold_table.database)));
    for (const std::string& name : names) {
      const sql::TableName table{cold_table.database, name};
      if (is_its_table(table)) tables.push_back(table);
    }
  }
  return tables;
}

Status CheckNoRename(Servers& servers, const sql::Table& table, const Ownership* ownership,
                     const InnoDbCatalog& catalog) {
  if (ownership != nullptr) {
    const TableIds ids = ownership->table_ids();
    if (ids.empty() || Overlap(ids, catalog.IdsOf(table.name))) return {};
    for (const sql::TableName& other : catalog.Holding(ids)) {
      if (other == ArchiveNames(table.name).stage || IsReplacedOriginal(other, table.name))
        continue;
      return RenamedFrom(table.name, other, table.name);
    }
  }
  CB_ASSIGN(const auto archives, ListArchivedTables(servers.hot()));
  for (const sql::TableName& other : archives) {
    if (other == table.name) continue;
    CB_ASSIGN(const bool renamed,
              WasRenamedFrom(servers, table, ownership != nullptr, ArchiveNames(other), catalog));
    if (renamed) return RenamedFrom(other, table.name, table.name);
  }
  return {};
}

Status CheckNoOnlineSchemaChange(sql::Connection& hot, const sql::TableName& table) {
  for (const char* suffix : {"_new", "_gho"}) {
    const sql::TableName copy{table.database, "_" + table.table + suffix};
    CB_ASSIGN(const bool exists, sql::Exists(hot, copy));
    if (!exists) continue;
    return Refuse(
        fmt::format("{} shows that an online schema change is copying the table; run again when it "
                    "has finished, or drop that copy if it was abandoned",
                    copy.Shown()));
  }
  return {};
}

}  // namespace coldbase::tiering
