#include "tiering/tiered/former_tiering.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/text.h"
#include "tiering/archived_table/names.h"
#include "tiering/archived_table/table_ids.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

// A plain table has no tier id, so it is recognized by its name or, after a rename, by InnoDB's
// ids.
Result<bool> WasUntiered(sql::Connection& server, const sql::TableName& name) {
  CB_ASSIGN(auto records, ReadTierRecords(server, name.database));
  std::erase_if(records,
                [](const TierRecord& record) { return record.kind != record_kinds::kUntiered; });
  if (records.empty()) return false;
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(server));
  const TableIds ids = catalog.IdsOf(name);
  const auto is_own = [&](const std::string& id) {
    return ids.contains(ParseInteger(id).value_or(0));
  };
  return std::ranges::any_of(records, [&](const TierRecord& record) {
    return record.table == name || std::ranges::any_of(Split(record.subject, ','), is_own);
  });
}

Failure RefuseColdTable(const sql::TableName& name, std::string_view history) {
  return Refuse(fmt::format(
      "{}, so the application may expect its old rows in it, but they would leave it for {}; to "
      "keep them in the table, remove it from the policy, or run `coldbase tier {} --execute`; to "
      "let them leave, run this once with --allow-cold-table",
      history, ArchiveNames(name).cold.Shown(), name.Shown()));
}

}  // namespace

Status RecordUntiering(TieredTable& table) {
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(table.local().hot()));
  TierRecord record = table.records().Get(record_kinds::kUntiered, "");
  record.subject =
      Join(catalog.IdsOf(table.name()), ",", [](std::int64_t id) { return std::to_string(id); });
  return table.records().Save(std::move(record));
}

Status CheckMayGetColdTable(Servers& servers, const sql::TableName& name) {
  if (servers.options().allow_cold_table || !servers.hot().is_mariadb()) return {};
  CB_ASSIGN(const bool has_archive, HasArchive(servers.hot(), name));
  if (has_archive) return {};
  CB_ASSIGN(const bool untiered, WasUntiered(servers.hot(), name));
  if (untiered) return RefuseColdTable(name, "the table was tiered until `coldbase untier`");
  if (servers.two_servers()) return {};
  CB_ASSIGN(const bool marked, HasTierMark(servers.hot(), name));
  if (!marked) return {};
  return RefuseColdTable(
      name, fmt::format("the table has the constraint {} of a tiered table but is not tiered, as "
                        "after loading a dump",
                        kTierMark));
}

}  // namespace coldbase::tiering
