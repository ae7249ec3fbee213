#include "db/catalog/naming.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace coldbase::db {
namespace {

constexpr std::size_t kVacanciesKept = 8192;

void ForgetOldVacancies(Catalog& catalog) {
  if (catalog.name_tombstones.size() < 2 * kVacanciesKept) return;
  std::vector<std::pair<std::uint64_t, std::string>> all;
  catalog.name_tombstones.ForEach(
      [&](const std::string& name, std::uint64_t since) { all.emplace_back(since, name); });
  std::ranges::sort(all);
  all.resize(all.size() - kVacanciesKept);
  for (const auto& [since, name] : all) catalog.name_tombstones.Erase(name);
}

}  // namespace

void EnterName(Catalog& catalog, const Table& table) {
  catalog.names.Set(table.name, table.id);
  const std::string base = BaseName(table.name);
  if (!table.description || !IsUsersName(base)) return;
  // EXCHANGE PARTITION moves a description to where it does not belong, until it is replaced.
  const std::vector<std::string>& parts = table.description->parts;
  if (parts.empty() || base + parts.front() != table.name) return;
  catalog.described.Set(base, table.id);
  catalog.name_tombstones.Erase(base);
}

void LeaveName(Catalog& catalog, const Table& table, const JournalEntry& entry) {
  catalog.names.Erase(table.name);
  BeginSwitch(catalog, table.name, entry);
  const std::string base = BaseName(table.name);
  const TableId* carrier = catalog.described.Find(base);
  if (carrier == nullptr || *carrier != table.id) return;
  catalog.described.Erase(base);
  catalog.name_tombstones.Set(base, entry.number);
  ForgetOldVacancies(catalog);
}

void PutFence(Catalog& catalog, const std::string& base, const JournalEntry& entry) {
  catalog.ddl_locks.Set(base, {.name = base,
                               .server = entry.server,
                               .taken_at = entry.number,
                               .since_ms = entry.time_ms,
                               .before = catalog.Describe(base)});
}

void BeginSwitch(Catalog& catalog, const std::string& name, const JournalEntry& entry) {
  if (!catalog.DdlLockedBy(entry.server, name)) return;
  DdlLock ddl_lock = *catalog.ddl_locks.Find(BaseName(name));
  ddl_lock.switching = true;
  catalog.ddl_locks.Set(BaseName(name), std::move(ddl_lock));
}

void CarryFence(Catalog& catalog, const std::string& from, const std::string& to,
                const JournalEntry& entry) {
  const std::string base = BaseName(to);
  if (IsUsersName(base) && catalog.ddl_locks.Find(base) == nullptr &&
      (catalog.DdlLockedBy(entry.server, from) || !IsUsersName(BaseName(from)))) {
    PutFence(catalog, base, entry);
  }
  BeginSwitch(catalog, to, entry);
}

bool JoinDrop(Catalog& catalog, const Table& table, std::uint64_t keep_ms,
              const JournalEntry& entry) {
  if (keep_ms == 0 || table.base() != nullptr) return false;
  const std::string base = BaseName(table.name);
  const DdlLock* ddl_lock = catalog.ddl_locks.Find(base);
  const std::uint64_t id = ddl_lock != nullptr ? ddl_lock->taken_at : entry.number;
  const auto* begun = catalog.drops.Find(Drop::Key(base, id));
  Drop drop = begun != nullptr ? **begun
                               : Drop{.name = base,
                                      .id = id,
                                      .server = entry.server,
                                      .dropped_ms = entry.time_ms,
                                      .keep_ms = keep_ms,
                                      .description = ddl_lock != nullptr ? ddl_lock->before
                                                                         : catalog.Describe(base)};
  if (!drop.description || !drop.description->link.empty() ||
      std::ranges::count(drop.description->parts, table.name.substr(base.size())) == 0) {
    return false;
  }
  // The description is of the table that had the name before.
  if (table.shaped_at >= id) return false;
  drop.tables.push_back(table.id);
  catalog.drops.Set(Drop::Key(base, id), std::make_shared<const Drop>(std::move(drop)));
  return true;
}

}  // namespace coldbase::db
