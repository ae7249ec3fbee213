#include "db/transaction.h"

#include "base/crash_point.h"
#include "base/guard.h"
#include "base/heap_trimmer.h"
#include "db/database.h"
#include "db/index/statistics.h"

namespace coldbase::db {

Transaction::Transaction(Database& database)
    : database_(database),
      context_{.settings = database.settings(),
               .journal = database.journal(),
               .runs = database.runs(),
               .base_tables = database.base_tables(),
               .locks = database.locks(),
               .memory = {database.write_budget(), database.settings()},
               .snapshot = database.compactor().snapshots().NewSlot()},
      writes_(context_) {}

Status Transaction::TakeSnapshot() {
  if (snapshot_error_) return Fail(*snapshot_error_);
  return context_.snapshot->Get() ? Status() : TakeSnapshot(context_.settings.NewDeadline());
}

Status Transaction::TakeSnapshot(Deadline deadline) {
  // A two-phase commit may be decided, and visible in InnoDB, before the journal has its outcome.
  // The snapshot must include this engine's part of it too, so such outcomes are appended first.
  CB_ASSIGN(Snapshot state, CatchUp(true, deadline));
  context_.snapshot->Set(std::move(state));
  return {};
}

Result<Snapshot> Transaction::CatchUp(bool finish_commits, Deadline deadline) {
  PreparedSet& decided = database_.prepared();
  const Status applied = finish_commits || decided.overdue() ? decided.Apply(deadline) : Status();
  if (!applied && !IsWriteRefusal(applied)) return Fail(applied.error());
  // If the store refused the outcomes, some decided commits are not in the journal, and their
  // tables must not be read. List those commits before reading the state. A commit leaves the list
  // only after the state has it, so in this order every commit is in at least one of them.
  const auto overdue = applied ? std::vector<std::uint64_t>() : decided.OverdueCommits();
  // A client that commits to runs reads its rows back to test the store, the journal included.
  CB_ASSIGN(Snapshot state, commit_to_runs_ ? database_.Sync(deadline)
                            : just_synced_  ? Result<Snapshot>(context_.journal.Current())
                                            : database_.SyncToRead(deadline));
  for (const std::uint64_t id : overdue) {
    const auto* prepared = state->prepared.Find(id);
    if (prepared == nullptr) continue;
    for (const WriteRows& write : (*prepared)->writes) incomplete_tables_.insert(write.table);
  }
  fresh_ = true;
  return state;
}

Status Transaction::PrepareToRead(TableId table, View view) {
  CB_TRY(view == View::kSnapshot ? TakeSnapshot() : EnsureFresh());
  if (!incomplete_tables_.contains(table)) return {};
  return Fail(ErrorCode::kRefused,
              "the table's last commit is safe, but cannot be read until the store takes writes "
              "again; the error log says why it does not");
}

void Transaction::PinSnapshot(Deadline deadline) {
  pinned_ = true;
  const Status taken = CatchExceptions([&] { return TakeSnapshot(deadline); });
  if (!taken) snapshot_error_ = WithContext("no snapshot was taken", taken.error()).value();
}

void Transaction::ReleaseSnapshot() {
  context_.snapshot->Set(nullptr);
  snapshot_error_.reset();
  pinned_ = false;
}

Status Transaction::EnsureFresh() {
  if (!fresh_) CB_TRY(CatchUp(false, context_.settings.NewDeadline()));
  return {};
}

Result<std::shared_ptr<const Table>> Transaction::TableIn(View view, const Catalog& state,
                                                          TableId id) const {
  if (view == View::kNewest) return *state.tables.Find(id);
  const Table& newest = *state.Find(id);
  const Snapshot snapshot = context_.snapshot->Get();
  const Table* table = snapshot->Find(id);
  if (table == nullptr || table->emptied_at != newest.emptied_at) return TableChanged();
  // The table may be the copy that an ALTER was filling when the snapshot was taken, and have taken
  // the original's name since. The snapshot would then show only some of its rows.
  const bool changed = table->updated_ms != newest.updated_ms || table->rows != newest.rows;
  if (changed && (table->staged() || table->name != newest.name)) return TableChanged();
  return *snapshot->tables.Find(id);
}

Result<std::unique_ptr<IndexCursor>> Transaction::Read(const TableRef& ref, std::uint32_t index,
                                                       View view, Caching caching) {
  CB_TRY(PrepareToRead(ref.id, view));
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* newest, state->Resolve(ref));
  CB_ASSIGN(TableWrites * own, writes_.Find(ref));
  if (own != nullptr) CB_TRY(own->Flush());
  Layers layers;
  if (newest->base() != nullptr) {
    if (own != nullptr) own->indexes()[index].AppendLayers(layers);
    return context_.base_tables.OpenIndex(*newest, index, layers, caching);
  }
  CB_ASSIGN(const auto table, TableIn(view, *state, ref.id));
  // If the snapshot has an older definition, the index may have another position and fewer columns
  // there, so it is found by its id.
  const Layers* committed = table->LayersOf(newest->definition->indexes[index].id, index);
  if (committed == nullptr) return TableChanged();
  layers = *committed;
  if (own != nullptr) own->indexes()[index].AppendLayers(layers);
  auto cursor = std::make_unique<IndexCursor>(context_.runs.reader(), newest->SchemaOf(index),
                                              layers, Tombstones::kSkip, caching);
  if (own != nullptr && view == View::kSnapshot && index != 0) {
    cursor->Hide(committed->size(), own->OutdatedEntryFilter(index));
  }
  cursor->SkipTombstones(NewTombstoneSkipper(
      context_.runs.reader(), {.index = {ref.id, newest->definition->indexes[index].id},
                               .version = {table->written_at, own != nullptr ? own->changes() : 0},
                               .schema = newest->SchemaOf(index),
                               .layers = std::move(layers),
                               .committed_layers = committed->size(),
                               .shared_ranges = &database_.dead_ranges(),
                               .own_ranges = own != nullptr ? own->dead_ranges() : nullptr}));
  return cursor;
}

Result<std::uint64_t> Transaction::Estimate(const TableRef& ref, std::uint32_t index,
                                            std::string_view low, std::string_view high) {
  const Snapshot state = context_.journal.Current();
  CB_ASSIGN(const Table* table, state->Resolve(ref));
  Layers layers = table->indexes[index];
  CB_ASSIGN(TableWrites * own, writes_.Find(ref));
  if (own != nullptr) own->indexes()[index].AppendLayers(layers);
  return EstimateRange(context_.runs.reader(), *table->SchemaOf(index), layers, low, high);
}

Result<std::uint64_t> Transaction::CountRows(const TableRef& ref, View view) {
  CB_TRY(PrepareToRead(ref.id, view));
  const Snapshot state = context_.journal.Current();
  CB_TRY(state->Resolve(ref));
  CB_ASSIGN(const auto table, TableIn(view, *state, ref.id));
  return table->rows + AddedRows(ref.id);
}

Result<TableVersion> Transaction::VersionOf(const TableRef& ref) {
  CB_TRY(EnsureFresh());
  const Snapshot state = context_.journal.Current();
  CB_TRY(state->Resolve(ref));
  const TableWrites* own = writes_.Find(ref.id);
  return TableVersion{*state->tables.Find(ref.id), own == nullptr ? 0 : own->changes()};
}

Result<bool> Transaction::Lock(const TableRef& table, std::uint32_t index, std::string_view key,
                               LockMode mode, bool wait) {
  CB_TRY(EnsureFresh());
  static const LockWait kNoWait{.timeout = std::chrono::milliseconds::zero()};
  return context_.locks.Lock(*context_.owner, table.id, index, key, mode,
                             wait ? context_.wait : kNoWait);
}

void Transaction::Unlock(const TableRef& table, std::uint32_t index, std::string_view key) {
  context_.locks.Unlock(*context_.owner, table.id, index, key);
}

template <typename Change>
Status Transaction::ApplyChange(const TableRef& table, std::uint64_t next_auto_increment,
                                Change change) {
  // The commit is validated against the journal in any case. Reading the journal first only avoids
  // needless conflicts, which can arise only if the store is shared.
  if (database_.shared()) CB_TRY(EnsureFresh());
  return writes_.Apply(table, [&](TableWrites& writes) {
    Status status = change(writes);
    if (status.Is(ErrorCode::kDuplicateKey) && !fresh_) {
      // Another server may have deleted the conflicting row, so catch up and try again.
      status = EnsureFresh();
      if (status) status = change(writes);
    }
    if (status && writes.RaiseAutoIncrement(next_auto_increment)) {
      database_.auto_increment().Raise(table.id, writes.emptied_at(), next_auto_increment);
    }
    return status;
  });
}

Status Transaction::Insert(const TableRef& table, IndexEntries row,
                           std::uint64_t next_auto_increment, bool may_defer) {
  return ApplyChange(table, next_auto_increment,
                     [&](TableWrites& writes) { return writes.Insert(row, may_defer); });
}

Status Transaction::Update(const TableRef& table, IndexEntries old_row, IndexEntries new_row,
                           std::uint64_t next_auto_increment) {
  return ApplyChange(table, next_auto_increment,
                     [&](TableWrites& writes) { return writes.Update(old_row, new_row); });
}

Status Transaction::Delete(const TableRef& table, IndexEntries row) {
  return ApplyChange(table, 0, [&](TableWrites& writes) { return writes.Delete(row); });
}

Status Transaction::CheckDeferred(const TableRef& table) {
  if (writes_.Find(table.id) == nullptr) return {};
  return ApplyChange(table, 0, [](TableWrites& writes) { return writes.CheckDeferred(); });
}

std::int64_t Transaction::AddedRows(TableId table) {
  TableWrites* own = writes_.Find(table);
  return own == nullptr ? 0 : own->indexes().front().added_rows();
}

std::uint64_t Transaction::SetSavepoint() {
  context_.savepoints.live.insert(context_.savepoints.now + 1);
  return ++context_.savepoints.now;
}

void Transaction::RollBackTo(std::uint64_t savepoint) {
  std::set<std::uint64_t>& live = context_.savepoints.live;
  live.erase(live.upper_bound(savepoint), live.end());
  writes_.RollBackTo(savepoint);
}

Result<std::size_t> Transaction::StageWrites() {
  for (const TableId table : TablesWithBase())
    CB_TRY(database_.applier().CheckWritable(table, context_.wait.interrupted));
  CB_TRY(database_.compactor().MakeRoom());
  return writes_.Seal(commit_to_runs_ ? 0 : context_.settings.inline_bytes);
}

Status Transaction::Commit() {
  Status status = CatchExceptions([this]() -> Status {
    if (!HasChanges()) return {};
    CB_ASSIGN(const std::size_t bytes, StageWrites());
    const auto commit = [&](const Catalog& catalog) -> Result<Operations> {
      CB_ASSIGN(std::vector<WriteRows> writes, writes_.Validate(catalog));
      return Operations(std::move_iterator(writes.begin()), std::move_iterator(writes.end()));
    };
    CrashPoint("committing");
    CB_TRY(context_.journal.Submit({commit, bytes}, context_.settings.NewDeadline()));
    CrashPoint("committed");
    return {};
  });
  RollBack();
  return status;
}

Result<std::uint64_t> Transaction::Prepare(std::string xid, bool external) {
  PreparedSet& prepared = database_.prepared();
  std::uint64_t id = 0;
  const Status status = CatchExceptions([&]() -> Status {
    CB_ASSIGN(const std::size_t bytes, StageWrites());
    auto next_owner = std::make_unique<LockTable::Owner>();
    id = prepared.Begin(std::move(xid), external);
    const auto prepare = [&](const Catalog& catalog) -> Result<Operations> {
      // In a group commit, the first proposal syncs the file for all, so the other threads need not
      // wake up to do it.
      CB_TRY(prepared.SaveBegun(id));
      CB_ASSIGN(std::vector<WriteRows> writes, writes_.Validate(catalog));
      return Operations{PrepareWrites{id, std::move(writes)}};
    };
    CrashPoint("committing");
    CB_TRY(context_.journal.Submit({prepare, bytes}, context_.settings.NewDeadline()));
    if (external) CB_TRY(prepared.Confirm(id));
    CrashPoint("prepared");
    prepared.Hold(id, std::exchange(context_.owner, std::move(next_owner)));
    return {};
  });
  RollBack();
  if (status) return id;
  // The prepare may or may not have landed. Rolling it back in either case turns an unknown outcome
  // into a plain failure. If the rollback cannot be saved, recovery finds the transaction undecided
  // and rolls it back as well.
  prepared.Decide(id, false);
  static_cast<void>(CatchExceptions([&] { return prepared.Finish(id, std::nullopt); }));
  return Fail(AsDefiniteFailure(status.error()));
}

void Transaction::RollBack() {
  context_.locks.ReleaseAll(*context_.owner);
  writes_.Clear();
  context_.savepoints.live.clear();
  ReleaseSnapshot();
  incomplete_tables_.clear();
  fresh_ = false;
  just_synced_ = false;
  PinEndOfHeap();
}

}  // namespace coldbase::db
