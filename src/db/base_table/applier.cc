#include "db/base_table/applier.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/log.h"
#include "base/wall_clock.h"
#include "db/base_table/commit_writer.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kLockPoll(50);
// How long the background thread leaves a commit for its committer to apply.
constexpr std::uint64_t kGraceMs = 500;

bool HasNameOf(const Table& table, const hbase::TableName& name) {
  const BaseTableDefinition* base = table.base();
  return base != nullptr && base->name == name.name && base->space == name.space;
}

// Whether another table has a prior claim to the HBase name, as the original has while an ALTER
// fills its copy.
bool IsNameTaken(const Catalog& catalog, const Table& table) {
  bool taken = false;
  catalog.tables.ForEach([&](TableId /*id*/, const auto& other) {
    const bool first = other->built || std::tie(other->created_ms, other->id) <
                                           std::tie(table.created_ms, table.id);
    taken |= first && HasNameOf(*other, table.base()->table()) && !other->base()->external;
  });
  return taken;
}

// A missing block fails a write with the same code as a missing base table, so this asks HBase
// which of them it was.
bool IsGone(const BaseTables& base_tables, const Table& table) {
  const auto base = base_tables.Open(table);
  return base && (*base)->IsMissing();
}

}  // namespace

// Lets one thread of this server at a time change the HBase table of a given name.
class Applier::NameLock {
 public:
  NameLock(Applier& applier, hbase::TableName name) : applier_(applier), name_(std::move(name)) {}
  NameLock(const NameLock&) = delete;
  NameLock& operator=(const NameLock&) = delete;
  ~NameLock() {
    if (!held_) return;
    const std::scoped_lock lock(applier_.mutex_);
    applier_.locked_names_.erase(name_);
    applier_.name_unlocked_.notify_all();
  }

  Status Acquire(const Interrupted& interrupted) {
    std::unique_lock lock(applier_.mutex_);
    while (!applier_.locked_names_.insert(name_).second) {
      if (interrupted && interrupted()) return InterruptedError();
      applier_.name_unlocked_.wait_for(lock, kLockPoll);
    }
    held_ = true;
    return {};
  }

 private:
  Applier& applier_;
  const hbase::TableName name_;
  bool held_ = false;
};

std::shared_ptr<const Table> Applier::FindTableWithBase(TableId id) const {
  const Snapshot state = journal_.Current();
  const auto* table = state->tables.Find(id);
  return table == nullptr || (*table)->base() == nullptr ? nullptr : *table;
}

Status Applier::Apply(TableId id, const Interrupted& interrupted) {
  const std::shared_ptr<const Table> table = FindTableWithBase(id);
  if (!table) return {};
  const std::uint64_t newest =
      table->indexes.front().empty() ? 0 : table->indexes.front().back().timestamp;
  NameLock name_lock(*this, table->base()->table());
  CB_TRY(name_lock.Acquire(interrupted));
  // The previous holder of the lock may have applied this commit along with its own.
  if (table->built && base_tables_.applied().Of(id) >= newest) return {};
  return ApplyLocked(id, interrupted);
}

Status Applier::Reconcile(const hbase::TableName& name, const Interrupted& interrupted) {
  NameLock name_lock(*this, name);
  CB_TRY(name_lock.Acquire(interrupted));
  // An idle server's state may be old. It could hold commits of a table that has been emptied
  // since, and those must not be written.
  CB_TRY(journal_.Sync(settings_.NewDeadline()));
  CB_TRY(DeletePendingTables(name));
  std::vector<TableId> ids;
  journal_.Current()->tables.ForEach([&](TableId id, const auto& table) {
    if (HasNameOf(*table, name)) ids.push_back(id);
  });
  Status status;
  for (const TableId id : ids) {
    if (Status applied = ApplyLocked(id, interrupted); !applied) status = std::move(applied);
    if (status.Is(ErrorCode::kUnreachable) || status.Is(ErrorCode::kInterrupted)) break;
  }
  return status;
}

Status Applier::Drain(TableId id, const Interrupted& interrupted) {
  CB_TRY(Apply(id, interrupted));
  return Record(settings_.NewDeadline());
}

Status Applier::CheckWritable(TableId id, const Interrupted& interrupted) {
  {
    const std::scoped_lock lock(mutex_);
    if (!failing_.contains(id)) return {};
  }
  const Status applied = Apply(id, interrupted);
  return applied ? Status()
                 : WithContext("an earlier commit has yet to reach HBase",
                               AsDefiniteFailure(applied.error()));
}

Status Applier::ApplyLocked(TableId id, const Interrupted& interrupted) {
  std::shared_ptr<const Table> table = FindTableWithBase(id);
  Status status;
  if (table && !table->built) {
    status = BuildBase(*table);
    table = FindTableWithBase(id);
  }
  if (status && table && table->built)
    status = WriteCommits(journal_, runs_, base_tables_, *table, interrupted);
  // Both the table and its base table have been dropped. If the commits were kept, they would land
  // in some later HBase table of that name.
  if (table && table->dropped && status.Is(ErrorCode::kMissing) && IsGone(base_tables_, *table)) {
    Log(LogLevel::kWarning, fmt::format("gave up the last commits of the dropped table {}: {}",
                                        table->name, status.error().message));
    base_tables_.applied().Raise(id, table->indexes.front().back().timestamp);
    status = {};
  }
  const std::scoped_lock lock(mutex_);
  if (status) {
    failing_.erase(id);
  } else if (!status.Is(ErrorCode::kInterrupted)) {
    failing_.insert(id);
  }
  return status;
}

// Checking the owner's mark and deleting the table are two separate requests. So only the server
// that dropped the table may make them. A second server could pause between the two, and then
// delete the next table of that name.
Status Applier::DeletePendingTables(const hbase::TableName& name) {
  std::vector<PendingDeletion> pending_deletions;
  journal_.Current()->pending_deletions.ForEach(
      [&](const std::string& /*owner*/, const PendingDeletion& deletion) {
        if (deletion.table() == name) pending_deletions.push_back(deletion);
      });
  for (const PendingDeletion& deletion : pending_deletions) {
    if (deletion.server != journal_.server()) {
      return Fail(ErrorCode::kRefused,
                  fmt::format("another server has yet to delete HBase table {}; start that server",
                              name.ToString()));
    }
    CB_ASSIGN(BaseStore * base_store, base_tables_.store());
    CB_TRY(base_store->Delete(name, deletion.owner));
    const auto finish = [&](const Catalog& /*catalog*/) -> Result<Operations> {
      return Operations{FinishDeletion{deletion.owner}};
    };
    CB_TRY(journal_.SubmitHarmless({finish}, settings_.NewDeadline()));
  }
  return {};
}

Status Applier::BuildBase(const Table& table) {
  if (IsNameTaken(*journal_.Current(), table)) return {};
  CB_TRY(DeletePendingTables(table.base()->table()));
  CB_ASSIGN(const auto base, base_tables_.Open(table));
  CB_TRY(base->Create(table.Owner()));
  const auto build = [&](const Catalog& catalog) -> Result<Operations> {
    const Table* now = catalog.Find(table.id);
    if (now == nullptr || now->built || now->emptied_at != table.emptied_at) return Operations();
    return Operations{BuildBaseTable{table.id}};
  };
  CB_ASSIGN(const Snapshot state, journal_.SubmitHarmless({build}, settings_.NewDeadline()));
  const Table* now = state->Find(table.id);
  // If the table was dropped or emptied meanwhile, its pending deletion may have been finished
  // before the HBase table existed. Then nothing else would delete that table.
  const bool needless = (now == nullptr || now->emptied_at != table.emptied_at) &&
                        state->pending_deletions.Find(table.Owner()) == nullptr;
  if (!needless) return {};
  CB_ASSIGN(BaseStore * base_store, base_tables_.store());
  return base_store->Delete(table.base()->table(), table.Owner());
}

Status Applier::Record(Deadline deadline) {
  const std::map<TableId, std::uint64_t> timestamps = base_tables_.applied().All();
  if (timestamps.empty()) return {};
  const auto record = [&](const Catalog& catalog) -> Result<Operations> {
    Operations operations;
    for (const auto& [id, timestamp] : timestamps) {
      const Table* table = catalog.Find(id);
      if (table != nullptr && table->built) operations.emplace_back(RecordApplied{id, timestamp});
    }
    return operations;
  };
  CB_TRY(journal_.SubmitHarmless({record}, deadline));
  base_tables_.applied().Forget(timestamps);
  return {};
}

std::set<hbase::TableName> Applier::FindOverdueNames() {
  const Snapshot state = journal_.Current();
  const std::uint64_t grace_ms = settings_.shared ? settings_.timeout_ms.load() : kGraceMs;
  std::set<hbase::TableName> names;
  state->pending_deletions.ForEach(
      [&](const std::string& /*owner*/, const PendingDeletion& deletion) {
        if (deletion.server == journal_.server()) names.insert(deletion.table());
      });
  state->tables.ForEach([&](TableId /*id*/, const auto& table) {
    if (table->base() == nullptr) return;
    const Layers layers = base_tables_.UnappliedLayers(*table, 0);
    if (table->built ? layers.empty() : IsNameTaken(*state, *table)) return;
    const std::uint64_t since_ms =
        table->built ? std::min(layers.front().timestamp, table->updated_ms) : table->created_ms;
    if (since_ms + grace_ms < WallClockMs()) names.insert(table->base()->table());
  });
  const std::scoped_lock lock(mutex_);
  std::erase_if(failing_, [&](TableId id) { return state->Find(id) == nullptr; });
  std::erase_if(names,
                [this](const hbase::TableName& name) { return locked_names_.contains(name); });
  return names;
}

Status Applier::CatchUp(const Interrupted& interrupted) {
  Status status;
  for (const hbase::TableName& name : FindOverdueNames()) {
    if (interrupted()) break;
    if (const Status reconciled = Reconcile(name, interrupted); !reconciled) {
      status = WithContext(fmt::format("HBase table {} is behind the journal", name.ToString()),
                           reconciled.error());
    }
  }
  return status;
}

}  // namespace coldbase::db
