#include "db/ddl/ddl_transaction.h"

#include <utility>

#include "base/crash_point.h"
#include "base/random.h"

namespace coldbase::db {
namespace {

Failure NotBound(const std::string& table) {
  return Fail(ErrorCode::kNoSuchTable,
              "the store has no table " + table + "; check hbase_uri and hbase_namespace");
}

}  // namespace

DdlTransaction::DdlTransaction(DdlIntent intent, Dictionary dictionary, IntentLog& log,
                               Journal& journal, const Settings& settings)
    : id_(intent.id),
      kind_(intent.kind),
      dictionary_(std::move(dictionary)),
      log_(log),
      journal_(journal),
      settings_(settings),
      intent_(std::move(intent)) {
  for (const std::string& name : intent_.names) bindings_.try_emplace(name);
  for (const SqlTable& table : intent_.before) {
    for (const Partition& partition : table.partitions)
      bindings_[table.name][partition.name] = partition.table;
  }
}

bool DdlTransaction::Knows(const std::string& table) const {
  const std::scoped_lock lock(mutex_);
  return bindings_.contains(table);
}

bool DdlTransaction::HasTable(const std::string& table) const {
  const std::scoped_lock lock(mutex_);
  const auto found = bindings_.find(table);
  return found != bindings_.end() && !found->second.empty();
}

std::optional<TableId> DdlTransaction::Find(const PartitionPath& path) const {
  const std::scoped_lock lock(mutex_);
  const auto table = bindings_.find(path.table);
  if (table == bindings_.end()) return std::nullopt;
  const auto partition = table->second.find(path.partition);
  return partition == table->second.end() ? 0 : partition->second;
}

std::vector<TableId> DdlTransaction::InvolvedTables() const {
  const std::scoped_lock lock(mutex_);
  std::vector<TableId> tables;
  tables.reserve(intent_.created.size());
  for (const Partition& partition : intent_.created) tables.push_back(partition.table);
  for (const SqlTable& table : intent_.before) {
    for (const Partition& partition : table.partitions) tables.push_back(partition.table);
  }
  return tables;
}

Status DdlTransaction::Create(const PartitionPath& path, const std::string& final_partition,
                              const TableDefinition& definition, std::uint64_t auto_increment) {
  if (Find(path).value_or(0) != 0) return NameTaken(path.table);
  const TableId table = RandomId();
  std::string locked_name;
  {
    const std::scoped_lock lock(mutex_);
    if (bindings_.empty()) return TableChanged();
    locked_name = intent_.names.front();
    intent_.created.push_back({final_partition, table});
    if (Status written = log_.Write(intent_); !written) {
      intent_.created.pop_back();
      return written;
    }
  }
  const auto create = [&](const Catalog& catalog) -> Result<Operations> {
    const DdlLock* lock = catalog.ddl_locks.Find(locked_name);
    if (lock == nullptr || lock->ddl != id_) {
      return Fail(ErrorCode::kRefused,
                  "`coldbase store release` has taken this statement's DDL lock; run it again");
    }
    return Operations{CreateTable{.table = table,
                                  .name = path.table,
                                  .definition = definition,
                                  .auto_increment = auto_increment,
                                  .partition = path.partition,
                                  .staged_by = id_}};
  };
  // If the entry lands after all, the publication finds the table unused and drops it.
  CB_TRY(journal_.SubmitHarmless({create}, settings_.NewDeadline()));
  CrashPoint("created");
  const std::scoped_lock lock(mutex_);
  bindings_[path.table][path.partition] = table;
  return {};
}

Status DdlTransaction::Rename(const PartitionPath& from, const PartitionPath& to) {
  CrashPoint("naming");
  const TableId table = Find(from).value_or(0);
  if (table == 0) return NotBound(from.table);
  if (Find(to).value_or(0) != 0) return NameTaken(to.table);
  const std::scoped_lock lock(mutex_);
  bindings_[from.table].erase(from.partition);
  bindings_[to.table][to.partition] = table;
  RecordStep();
  return {};
}

Status DdlTransaction::RenameWholeTable(const std::string& from, const std::string& to) {
  CrashPoint("naming");
  const std::scoped_lock lock(mutex_);
  const auto source = bindings_.find(from);
  const auto target = bindings_.find(to);
  if (source == bindings_.end() || source->second.empty()) return NotBound(from);
  if (target == bindings_.end() || !target->second.empty()) return NameTaken(to);
  std::swap(source->second, target->second);
  RecordStep();
  return {};
}

Status DdlTransaction::Drop(const PartitionPath& path) {
  CrashPoint("naming");
  if (Find(path).value_or(0) == 0) return NotBound(path.table);
  const std::scoped_lock lock(mutex_);
  bindings_[path.table].erase(path.partition);
  RecordStep();
  return {};
}

// A rename or an exchange installs no new definition from which recovery could tell how far the
// statement got, so the intent records that. The steps of other statements need no record.
void DdlTransaction::RecordStep() {
  if (kind_ == DdlKind::kRename || kind_ == DdlKind::kExchange) {
    intent_.after = OutcomeFromSteps(intent_, bindings_, dictionary_)
                        .value_or(std::nullopt)
                        .value_or(intent_.before);
    log_.WriteOrKeepInMemory(intent_);
  }
  CrashPoint("name-queued");
}

Status DdlTransaction::Decide() {
  const std::scoped_lock lock(mutex_);
  if (intent_.state == DdlState::kDecided) return {};
  CrashPoint("describing");
  CB_ASSIGN(auto tables, OutcomeFromSteps(intent_, bindings_, dictionary_));
  if (!tables) {
    // The statement has failed, and the server has not taken all of its steps back. A CREATE that
    // ends without a definition has never been a table, so it needs no orphan.
    CB_ASSIGN(const auto entry, dictionary_(intent_.names.front()));
    if (kind_ == DdlKind::kCreate && !entry) intent_.state = DdlState::kRollingBack;
    CB_ASSIGN(tables, OutcomeFromDictionary(intent_, dictionary_));
  }
  intent_.after = std::move(*tables);
  intent_.state = DdlState::kDecided;
  log_.WriteOrKeepInMemory(intent_);
  bindings_.clear();
  CrashPoint("ddl-decided");
  return {};
}

}  // namespace coldbase::db
