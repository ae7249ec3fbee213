#include "tiering/history/renames.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/site/replicas.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kGateSuffix = "_cold_gate";
constexpr std::size_t kLongestName = 64;

// A long name is cut to make room for the suffix, and only the ledger has all of it.
Result<sql::TableName> TableOfGate(sql::Connection& hot, const sql::TableName& gate) {
  const Names guess({gate.database, gate.table.substr(0, gate.table.size() - kGateSuffix.size())});
  if (gate.table.size() < kLongestName) return guess.hot;
  const auto recorded = hot.Texts("SELECT DISTINCT table_name FROM " + guess.ledger.Quoted());
  if (recorded.Is(ErrorCode::kNoSuchTable)) return guess.hot;
  if (!recorded) return Fail(recorded.error());
  for (const std::string& name : *recorded) {
    const Names names({gate.database, name});
    if (names.gate == gate) return names.hot;
  }
  return guess.hot;
}

// Whether `other` is the name under which an online schema change leaves the original of `table`.
// The copy that took its place has the same rows, so the history stays.
bool IsReplacedOriginal(const sql::TableName& other, const sql::TableName& table) {
  return other.database == table.database && other.table.starts_with('_') &&
         (other.table.ends_with("_old") || other.table.ends_with("_del"));
}

// A rename may come with other changes, so most of the columns are enough.
Result<bool> HasMostColumns(const sql::Table& table, const Gate& gate) {
  CB_ASSIGN(const auto columns, sql::SplitNames(gate.hot_columns, ','));
  const auto kept = std::ranges::count_if(
      columns, [&](const std::string& name) { return table.Find(name) != nullptr; });
  return 2 * kept > std::ssize(columns);
}

// Whether the history under `names` seems to be that of `table`.
Result<bool> CameFrom(Site& site, const sql::Table& table, bool has_history, const Names& names,
                      const InnoDbCatalog& catalog) {
  // Each history costs some queries, so one in another database is passed over if it has a table.
  const bool same_database = names.hot.database == table.name.database;
  if (!same_database && !catalog.IdsOf(names.hot).empty()) return false;
  const auto found = Gate::Read(site.hot(), names);
  // The account may have no right to read it, or it may be the application's own table.
  if (found.Is(ErrorCode::kRefused) || found.Is(ErrorCode::kAlreadyExists)) return false;
  CB_ASSIGN(const auto gate, found);
  if (!gate) return false;
  CB_ASSIGN(const Ownership ownership, Ownership::Load(site, names, gate->archive_id));
  const TableIds ids = ownership.table_ids();
  if (Overlap(ids, catalog.IdsOf(names.hot))) return false;
  if (Overlap(ids, catalog.IdsOf(table.name))) return true;

  // The ids are unknown, or a rebuild has changed them. What is left to go by is a history without
  // a table. Many databases may have tables of one shape, so in another database that counts only
  // if there are no ids at all.
  if (has_history || !catalog.Holding(ids).empty()) return false;
  if (!same_database && !ids.empty()) return false;
  CB_ASSIGN(const bool table_exists, sql::Exists(site.hot(), names.hot));
  return table_exists ? false : HasMostColumns(table, *gate);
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

Result<std::vector<sql::TableName>> ListHistories(sql::Connection& hot) {
  CB_ASSIGN(const auto gates,
            hot.Query("SELECT table_schema, table_name FROM information_schema.tables WHERE "
                      "table_name LIKE '%\\_cold\\_gate' ORDER BY 1, 2"));
  std::vector<sql::TableName> tables;
  for (const sql::Record& gate : gates) {
    CB_ASSIGN(tables.emplace_back(), TableOfGate(hot, {gate.Text(0), gate.Text(1)}));
  }
  return tables;
}

Result<std::vector<sql::TableName>> ListHistoriesOfBothSides(Site& site) {
  CB_ASSIGN(auto tables, ListHistories(site.hot()));
  if (!site.two_servers()) {
    CB_ASSIGN(const bool has_engine, HasEngine(site.hot()));
    if (!has_engine) return tables;
  }
  CB_ASSIGN(sql::Connection* const cold, site.Cold());
  CB_ASSIGN(const auto cold_tables,
            cold->Query(fmt::format(
                "SELECT table_schema, table_name FROM information_schema.columns WHERE table_name "
                "LIKE '%\\_cold' AND column_name = '{}' ORDER BY 1, 2",
                kBatch)));
  for (const sql::Record& row : cold_tables) {
    const sql::TableName cold_table{row.Text(0), row.Text(1)};
    const auto is_its_table = [&](const sql::TableName& table) {
      return Names(table).cold == cold_table;
    };
    if (std::ranges::any_of(tables, is_its_table)) continue;
    // A long name is cut, so the hot table's name cannot be worked out from the cold one's.
    CB_ASSIGN(const auto names,
              site.hot().Texts("SELECT table_name FROM information_schema.tables WHERE "
                               "table_schema = " +
                               sql::QuoteText(cold_table.database)));
    for (const std::string& name : names) {
      const sql::TableName table{cold_table.database, name};
      if (is_its_table(table)) tables.push_back(table);
    }
  }
  return tables;
}

Status CheckNoRename(Site& site, const sql::Table& table, const Ownership* ownership,
                     const InnoDbCatalog& catalog) {
  if (ownership != nullptr) {
    const TableIds ids = ownership->table_ids();
    if (ids.empty() || Overlap(ids, catalog.IdsOf(table.name))) return {};
    for (const sql::TableName& other : catalog.Holding(ids)) {
      if (other == Names(table.name).stage || IsReplacedOriginal(other, table.name)) continue;
      return RenamedFrom(table.name, other, table.name);
    }
  }
  CB_ASSIGN(const auto histories, ListHistories(site.hot()));
  for (const sql::TableName& other : histories) {
    if (other == table.name) continue;
    CB_ASSIGN(const bool renamed,
              CameFrom(site, table, ownership != nullptr, Names(other), catalog));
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
