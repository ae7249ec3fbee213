#include "tiering/tiered/record_owners.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "sql_client/schema.h"
#include "tiering/archived_table/table_ids.h"
#include "tiering/servers/tier_status.h"

namespace coldbase::tiering {

TableIdentity::TableIdentity(sql::TableName name, std::string tier, std::span<const TierRecord> all)
    : name_(std::move(name)),
      tier_(std::move(tier)),
      home_(name_.database),
      names_(NamesIn(home_, all)) {
  std::set<std::string> databases;
  for (const TierRecord& record : all) {
    if (names_.empty() && record.tier == tier_) databases.insert(record.table.database);
  }
  for (const std::string& database : databases) {
    // A dump that is loaded into another database brings along copies of the records. So the
    // records count only in the database that the table was last seen in.
    std::vector<Name> names = NamesIn(database, all);
    if (names.empty() || names.back().name.database != database) continue;
    home_ = database;
    names_ = std::move(names);
  }
  for (const TierRecord& record : all) {
    if (record.kind == record_kinds::kAlias && HasIdOf(record)) aliases_.push_back(record.subject);
  }
}

std::vector<TableIdentity::Name> TableIdentity::NamesIn(const std::string& database,
                                                        std::span<const TierRecord> all) const {
  std::vector<Name> names;
  for (const TierRecord& record : all) {
    if (record.kind != record_kinds::kName || record.tier != tier_ ||
        record.table.database != database) {
      continue;
    }
    if (const auto name = sql::TableName::Parse(record.subject))
      names.push_back({*name, record.saved_utc});
  }
  return names;
}

std::optional<sql::TableName> TableIdentity::recorded_name() const {
  if (names_.empty()) return std::nullopt;
  return names_.back().name;
}

bool TableIdentity::HasHadName(const sql::TableName& name) const {
  return std::ranges::count(names_, name, &Name::name) > 0;
}

bool TableIdentity::HasIdOf(const TierRecord& record) const {
  const std::string& database = record.table.database;
  if (!record.replicated) return record.tier == tier_ && database == home_;
  if (record.tier != tier_ && std::ranges::count(aliases_, record.tier) == 0) return false;
  // The primary moves a hold to the table's new database at its own next run, which a replica's run
  // may precede.
  return database == name_.database || std::ranges::any_of(names_, [&](const Name& former) {
           return former.name.database == database;
         });
}

bool TableIdentity::IsOlderThan(const TierRecord& hold) const {
  return !names_.empty() && names_.front().since_utc <= hold.saved_utc;
}

// A rename happened at some time before the run that first saw the new name. So at the hold's time,
// the table had either the last name seen before it, or the first one seen after it.
bool TableIdentity::MayHaveHadNameOf(const TierRecord& hold) const {
  const auto next = std::ranges::find_if(
      names_, [&](const Name& name) { return name.since_utc > hold.saved_utc; });
  if (next != names_.begin() && std::prev(next)->name == hold.table) return true;
  return (next == names_.end() ? name_ : next->name) == hold.table;
}

Result<std::string> HoldOwners::FormerId(const sql::TableName& name) {
  const TierRecord* last = nullptr;
  for (const TierRecord& record : all_) {
    if (record.kind == record_kinds::kUntiered && record.table == name) last = &record;
  }
  if (last == nullptr) return std::string();
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(server_));
  return Overlap(catalog.IdsOf(name), ParseIds(last->subject)) ? last->tier : std::string();
}

Result<std::optional<TableIdentity>> HoldOwners::Identify(const sql::TableName& name) {
  CB_ASSIGN(const bool exists, sql::Exists(server_, name));
  if (!exists) return std::nullopt;
  CB_ASSIGN(const auto status, TierStatus::Read(server_, name));
  if (status) return TableIdentity(name, status->id, all_);
  CB_ASSIGN(std::string former, FormerId(name));
  if (former.empty()) return std::nullopt;
  return TableIdentity(name, std::move(former), all_);
}

Result<std::span<const TableIdentity>> HoldOwners::TieredTables() {
  if (tiered_tables_) return *tiered_tables_;
  CB_ASSIGN(const auto marked,
            server_.Query(fmt::format("SELECT constraint_schema, table_name FROM "
                                      "information_schema.check_constraints WHERE "
                                      "constraint_name = '{}'",
                                      kTierMark)));
  std::vector<TableIdentity> tables;
  for (const sql::Record& row : marked) {
    CB_ASSIGN(auto table, Identify({row.Text(0), row.Text(1)}));
    if (table) tables.push_back(std::move(*table));
  }
  return tiered_tables_.emplace(std::move(tables));
}

Result<bool> HoldOwners::IsIdInUse(const TierRecord& record) {
  CB_ASSIGN(const auto named, Identify(record.table));
  if (named && named->HasIdOf(record)) return true;
  CB_ASSIGN(const auto tables, TieredTables());
  return std::ranges::any_of(tables,
                             [&](const TableIdentity& table) { return table.HasIdOf(record); });
}

Result<HoldOwner> HoldOwners::Find(const TierRecord& hold, const TableIdentity& table) {
  if (table.HasIdOf(hold)) return HoldOwner::kThisTable;
  const bool newer = !table.IsOlderThan(hold);
  CB_ASSIGN(const bool in_use, IsIdInUse(hold));
  if (in_use) {
    // A new table that has taken the owner's name may be a copy that replaces it, as gh-ost makes.
    return newer && table.MayHaveHadNameOf(hold) ? HoldOwner::kUnknown : HoldOwner::kAnotherTable;
  }

  // Another server made this hold, and its tables may have had names that no run here has seen.
  const bool id_seen_here = std::ranges::any_of(all_, [&](const TierRecord& record) {
    const bool is_alias = record.kind == record_kinds::kAlias && record.subject == hold.tier;
    return !record.replicated && (record.tier == hold.tier || is_alias);
  });
  if (hold.replicated && !id_seen_here) return HoldOwner::kUnknown;

  CB_ASSIGN(const auto tables, TieredTables());
  std::vector<const TableIdentity*> candidates;
  for (const TableIdentity& one : tables) {
    if (one.MayHaveHadNameOf(hold)) candidates.push_back(&one);
  }
  // The hold of an untiered table is none of theirs, whatever names they have had.
  const bool untiered = std::ranges::any_of(all_, [&](const TierRecord& record) {
    return record.kind == record_kinds::kUntiered && record.tier == hold.tier;
  });
  if (!untiered && candidates.size() == 1 && candidates.front()->IsOlderThan(hold)) {
    // Another table that has the name now is a candidate too, even if it is not tiered.
    const sql::TableName& owner = candidates.front()->name();
    CB_ASSIGN(const bool name_in_use, sql::Exists(server_, hold.table));
    if (owner == hold.table || !name_in_use)
      return owner == table.name() ? HoldOwner::kThisTable : HoldOwner::kAnotherTable;
  }
  return newer || table.MayHaveHadNameOf(hold) ? HoldOwner::kUnknown : HoldOwner::kAnotherTable;
}

}  // namespace coldbase::tiering
