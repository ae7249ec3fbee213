#include "db/ddl/outcome.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/random.h"

namespace coldbase::db {
namespace {

using SqlTables = std::vector<SqlTable>;
using TablesByPartition = std::map<std::string, TableId>;

SqlTableId IdAfter(const DdlIntent& intent, const std::string& name) {
  const SqlTable* old =
      FindNamed(intent.before, intent.kind == DdlKind::kAlter ? intent.names.front() : name);
  return old != nullptr ? old->id : RandomId();
}

// Builds the table that the dictionary defines. Returns nullopt if a partition is not available.
std::optional<SqlTable> Assemble(const DdlIntent& intent, const std::string& name,
                                 const DictionaryEntry& entry, const TablesByPartition& available) {
  if (!entry.definition || entry.partitions.empty()) return std::nullopt;
  SqlTable table{.id = IdAfter(intent, name), .name = name, .definition = entry.definition};
  for (const std::string& partition : entry.partitions) {
    const auto found = available.find(partition);
    if (found == available.end()) return std::nullopt;
    table.partitions.push_back({partition, found->second});
  }
  return table;
}

// A rename or an exchange changes no definition, so each table has the partition names of an old
// table. The server's own files are not asked, since a rename may move outdated ones.
std::optional<SqlTable> Rearrange(const DdlIntent& intent, const std::string& name,
                                  const TablesByPartition& bound) {
  const auto is_origin = [&](const SqlTable& old) {
    return intent.kind == DdlKind::kRename
               ? old.FindPartition(bound.begin()->first) == bound.begin()->second
               : old.name == name;
  };
  const auto origin = std::ranges::find_if(intent.before, is_origin);
  if (origin == intent.before.end()) return std::nullopt;
  SqlTable table = *origin;
  table.hidden = table.hidden && table.name == name;
  table.name = name;
  for (Partition& partition : table.partitions) {
    const auto found = bound.find(partition.name);
    if (found == bound.end()) return std::nullopt;
    partition.table = found->second;
  }
  return table;
}

void AddPartitions(TablesByPartition& tables, const std::vector<Partition>& partitions) {
  for (const Partition& partition : partitions) tables[partition.name] = partition.table;
}

// The server neither finished the statement nor provably undid it, so both sides are kept.
SqlTables KeepEverything(const DdlIntent& intent) {
  SqlTables tables = intent.before;
  if (!intent.created.empty()) tables.push_back(SetAside(intent.names.front(), intent.created));
  return tables;
}

Result<SqlTables> RecoverCreate(const DdlIntent& intent, const Dictionary& dictionary) {
  if (intent.created.empty()) return SqlTables();
  const std::string& name = intent.names.front();
  TablesByPartition created;
  AddPartitions(created, intent.created);
  CB_ASSIGN(const auto entry, dictionary(name));
  if (auto table = entry ? Assemble(intent, name, *entry, created) : std::nullopt)
    return SqlTables{std::move(*table)};
  // The server did not undo the statement, and yet it has no definition, so one of its files has
  // been lost. The table stays as an orphan.
  return SqlTables{{.id = RandomId(), .name = name, .partitions = intent.created}};
}

// The server undoes an interrupted rename by renaming back, which sets kRollingBack. It skips that
// for a table whose definition had not moved yet, and then the new name has no definition.
Result<SqlTables> RecoverRename(const DdlIntent& intent, const Dictionary& dictionary) {
  for (const SqlTable& table : intent.after) {
    const SqlTable* old = FindNamed(intent.before, table.name);
    if (old != nullptr && old->id == table.id) continue;
    CB_ASSIGN(const auto entry, dictionary(table.name));
    if (!entry || !entry->definition) return intent.before;
  }
  return intent.after;
}

// The table that a kDetach makes of the one partition that `remaining` no longer has.
Result<std::optional<SqlTable>> FindDetached(const DdlIntent& intent, const SqlTable& remaining,
                                             const Dictionary& dictionary) {
  const SqlTable* old = FindNamed(intent.before, remaining.name);
  if (old == nullptr) return std::nullopt;
  const auto detached = std::ranges::find_if(old->partitions, [&](const Partition& partition) {
    return remaining.FindPartition(partition.name) == 0;
  });
  if (detached == old->partitions.end()) return std::nullopt;
  CB_ASSIGN(const auto entry, dictionary(intent.names.back()));
  return SqlTable{.id = RandomId(),
                  .name = intent.names.back(),
                  .partitions = {{"", detached->table}},
                  .definition = entry ? entry->definition : nullptr};
}

Result<SqlTables> RecoverAlter(const DdlIntent& intent, const Dictionary& dictionary) {
  const SqlTable* old = FindNamed(intent.before, intent.names.front());
  CB_ASSIGN(const auto name, FindInstalledName(intent, dictionary));
  if (!name) {
    // The new stored tables hold copies of rows, and can go if the original is known to be there.
    CB_ASSIGN(const auto original, dictionary(intent.names.front()));
    return old != nullptr || original ? intent.before : KeepEverything(intent);
  }
  CB_ASSIGN(const auto entry, dictionary(*name));
  if (!entry) return KeepEverything(intent);
  if (!entry->definition) return SqlTables();  // The table has moved to another engine.

  // A partition is the stored table that the statement made for it, or else the one that it was.
  TablesByPartition available;
  if (old != nullptr) AddPartitions(available, old->partitions);
  AddPartitions(available, intent.created);
  const SqlTable* attached =
      intent.kind == DdlKind::kAttach ? FindNamed(intent.before, intent.names.back()) : nullptr;
  if (attached != nullptr) {
    const auto added = std::ranges::find_if(entry->partitions, [&](const std::string& partition) {
      return !available.contains(partition);
    });
    if (added == entry->partitions.end()) return KeepEverything(intent);
    available[*added] = attached->partitions.front().table;
  }
  const std::optional<SqlTable> table = Assemble(intent, *name, *entry, available);
  if (!table) return KeepEverything(intent);
  if (intent.kind != DdlKind::kDetach) return SqlTables{*table};
  CB_ASSIGN(const auto detached, FindDetached(intent, *table, dictionary));
  return detached ? SqlTables{*table, *detached} : KeepEverything(intent);
}

}  // namespace

Result<std::optional<SqlTables>> OutcomeFromSteps(const DdlIntent& intent, const Bindings& bindings,
                                                  const Dictionary& dictionary) {
  SqlTables tables;
  for (const auto& [name, bound] : bindings) {
    if (bound.empty()) continue;
    if (!intent.Covers(name)) return std::nullopt;
    std::optional<SqlTable> table;
    if (intent.kind == DdlKind::kRename || intent.kind == DdlKind::kExchange) {
      table = Rearrange(intent, name, bound);
    } else {
      CB_ASSIGN(const auto entry, dictionary(name));
      if (entry) table = Assemble(intent, name, *entry, bound);
    }
    if (!table || table->partitions.size() != bound.size()) return std::nullopt;
    // If the server fails to drop the original after a copy to a new name, both tables remain. The
    // original then keeps the id.
    if (intent.kind == DdlKind::kAlter && name != intent.names.front() &&
        !bindings.at(intent.names.front()).empty()) {
      table->id = RandomId();
    }
    tables.push_back(std::move(*table));
  }
  return tables;
}

Result<SqlTables> OutcomeFromDictionary(const DdlIntent& intent, const Dictionary& dictionary) {
  if (intent.state == DdlState::kRollingBack) return intent.before;
  switch (intent.kind) {
    case DdlKind::kCreate:
      return RecoverCreate(intent, dictionary);
    case DdlKind::kRename:
      return RecoverRename(intent, dictionary);
    case DdlKind::kAlter:
    case DdlKind::kDetach:
    case DdlKind::kAttach:
      return RecoverAlter(intent, dictionary);
    case DdlKind::kExchange:
    case DdlKind::kDrop:
      return intent.after;
  }
  return KeepEverything(intent);
}

Result<std::optional<std::string>> FindInstalledName(const DdlIntent& intent,
                                                     const Dictionary& dictionary) {
  const std::string& old_name = intent.names.front();
  CB_ASSIGN(const auto at_old_name, dictionary(old_name));
  const bool old_stands = at_old_name && at_old_name->version == intent.old_version;
  if (intent.kind == DdlKind::kAlter && intent.names.size() > 1) {
    // The DDL lock keeps this engine's other tables from the new name, but not another engine's.
    CB_ASSIGN(const auto at_new_name, dictionary(intent.names.back()));
    if (at_new_name && (at_new_name->definition || !old_stands)) return intent.names.back();
  }
  if (!at_old_name || old_stands) return std::nullopt;
  return old_name;
}

SqlTable SetAside(const std::string& name, std::vector<Partition> partitions) {
  const SqlTableId id = RandomId();
  return {.id = id,
          .name = fmt::format("{}#displaced-{:016x}", name, id),
          .partitions = std::move(partitions),
          .hidden = true};
}

const SqlTable* FindNamed(const SqlTables& tables, const std::string& name) {
  const auto found = std::ranges::find(tables, name, &SqlTable::name);
  return found == tables.end() ? nullptr : &*found;
}

}  // namespace coldbase::db
