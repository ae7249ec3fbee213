#include "tiering/tiered/former_tiering.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "tiering/archived_table/names.h"
#include "tiering/archived_table/table_ids.h"
#include "tiering/tiered/mark.h"
#include "tiering/tiered/record_owners.h"

namespace coldbase::tiering {
namespace {

// A plain table has no tier id, so it is recognized by its name or, after a rename, by InnoDB's
// ids.
bool MayBeAbout(const TierRecord& untiering, const sql::TableName& name, const TableIds& ids) {
  return untiering.table == name || Overlap(ParseIds(untiering.subject), ids);
}

std::vector<TierRecord> OfKind(std::vector<TierRecord> records, std::string_view kind) {
  std::erase_if(records, [&](const TierRecord& record) { return record.kind != kind; });
  return records;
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
  record.subject = FormatIds(catalog.IdsOf(table.name()));
  return table.records().Save(std::move(record));
}

Result<bool> WasUntiered(sql::Connection& server, const sql::TableName& name) {
  CB_ASSIGN(const auto all, ReadTierRecords(server, name.database));
  const auto untierings = OfKind(all, record_kinds::kUntiered);
  if (untierings.empty()) return false;
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(server));
  const TableIds ids = catalog.IdsOf(name);
  return std::ranges::any_of(untierings,
                             [&](const TierRecord& one) { return MayBeAbout(one, name, ids); });
}

Status CheckHasNoFormerHold(sql::Connection& server, const sql::TableName& name) {
  if (!server.is_mariadb()) return {};
  CB_ASSIGN(const bool has_records, HasTierRecords(server));
  if (!has_records) return {};
  CB_ASSIGN(const auto all, ReadTierRecords(server, name.database));
  const auto holds = OfKind(all, record_kinds::kHold);
  if (holds.empty()) return {};
  const auto untierings = OfKind(all, record_kinds::kUntiered);
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(server));
  CB_ASSIGN(const bool has_archive, HasArchive(server, name));
  HoldOwners owners(server, all);
  for (const TierRecord& hold : holds) {
    bool applies = hold.table == name;
    const auto untiering = std::ranges::find(untierings, hold.tier, &TierRecord::tier);
    if (!applies && untiering != untierings.end()) {
      CB_ASSIGN(const bool has_owner, owners.IsIdInUse(hold));
      // An untiered table that was both renamed and rebuilt may be any table without a cold table.
      const bool untraced = catalog.Holding(ParseIds(untiering->subject)).empty();
      applies = !has_owner &&
                (MayBeAbout(*untiering, name, catalog.IdsOf(name)) || (untraced && !has_archive));
    }
    if (!applies) continue;
    return Fail(ErrorCode::kConflict,
                fmt::format("a hold that was made on the tiered table {0} may cover rows of this "
                            "table, so no rows leave it; run `coldbase tier {1} --execute` to keep "
                            "the hold, or end it with `coldbase release {0} --execute`",
                            hold.table.Shown(), name.Shown()));
  }
  return {};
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
