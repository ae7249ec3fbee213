#include "db/simulation/referee.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/catalog/image.h"
#include "db/catalog/replay.h"
#include "format/record.h"
#include "support/result_matchers.h"

namespace coldbase::db::simulation {
namespace {

std::uint64_t OwnerOf(const std::string& key) {
  return BlockAddress::FromChunkKey(key).value().owner;
}

std::uint64_t BytesOf(const MemoryStore& store, std::uint64_t owner) {
  const std::string prefix = OwnerPrefix(owner);
  std::uint64_t bytes = 0;
  for (auto block = store.blocks.lower_bound(prefix);
       block != store.blocks.end() && block->first.starts_with(prefix); ++block) {
    bytes += block->second.size();
  }
  return bytes;
}

std::string ImageOf(const Catalog& catalog) {
  return format::SealRecord(format::Kind::kCheckpointBlock, "", ToImage(catalog));
}

}  // namespace

void Referee::Require(bool holds, const char* otherwise) const {
  if (!holds) stage_.scheduler.Abort(otherwise);
}

void Referee::Excuse(const Error& error) const {
  stage_.scheduler.Trace("error: " + error.message);
  if (error.message.find("is creating or altering") != std::string::npos) {
    stage_.Note("kept out by a DDL lock");
  }
  switch (error.code) {
    case ErrorCode::kSnapshotTooOld:
      return stage_.Note("snapshot too old");
    case ErrorCode::kDuplicateKey:
      return stage_.Note("duplicate key");
    case ErrorCode::kConflict:
      if (error.message.starts_with("another server changed")) {
        stage_.Note("conflict between servers");
      } else if (error.message.starts_with("another server took")) {
        stage_.Note("loader refused for a lost reservation");
      }
      return;
    case ErrorCode::kUnreachable:
    case ErrorCode::kUnknownOutcome:
    case ErrorCode::kNoSuchTable:
    case ErrorCode::kAlreadyExists:
    case ErrorCode::kLockTimeout:
    case ErrorCode::kTableChanged:
      return;
    default:
      stage_.scheduler.Abort(error.message);
  }
}

void Referee::EntryDiscarded(const std::string& name, const store::Slot& slot) {
  Require(Must(SlotTag::Decode(name, slot.tag)).number <= root_.covered,
          "an entry was discarded that no checkpoint covers");
  stage_.Note("entry discarded");
}

void Referee::EntryLanded(const store::Slot& slot) {
  const auto entry =
      Must(format::UnsealRecord<JournalEntry>(format::Kind::kJournalEntry, slot.tag, slot.body));
  if (stage_.scheduler.tracing()) {
    std::string kinds;
    for (const Operation& operation : entry.operations) {
      kinds += fmt::format(" {}", operation.index());
    }
    stage_.scheduler.Trace(fmt::format("entry {} has operations of kinds{}", entry.number, kinds));
  }
  Require(entry.number == last_entry() + 1, "an entry landed out of order");
  Require(entry.number <= root_.covered + root_.ring_slots,
          "an entry replaced one that no checkpoint covers");
  history_.push_back(history_.back());
  writers_.push_back(HiddenFromReaders(entry.operations) ? 0 : entry.session);
  NoteReadLease(entry);
  FollowRuns(entry);
  NoteObstaclesToDrops(entry.number);
  FollowDdlLocks(entry);
  Follow(entry);
  if (const Status replayed = Replay(entry, catalog_); !replayed) Excuse(replayed.error());
  NoteObstaclesToDrops(entry.number);
  catalog_.drops.ForEach([&](const std::string& key, const auto& /*drop*/) {
    dropped_at_.try_emplace(key, stage_.scheduler.now());
  });
}

void Referee::NoteReadLease(const JournalEntry& entry) {
  if (!catalog_.read_lease.Binds(entry.server)) return;
  if (catalog_.read_lease.revoked_at == 0) {
    Require(HiddenFromReaders(entry.operations), "a table changed under another's read lease");
    stage_.Note("read lease revoked");
  } else if (!HiddenFromReaders(entry.operations)) {
    stage_.Note("read lease waited out");
  }
}

void Referee::FollowRuns(const JournalEntry& entry) {
  for (const Operation& operation : entry.operations) {
    if (const auto* replace = std::get_if<ReplaceLayers>(&operation)) {
      if (replace->run) CheckStored(*replace->run);
      if (replace->layers.size() > 1) stage_.Note("layers replaced");
    } else if (const auto* forget = std::get_if<ForgetRun>(&operation)) {
      forgotten_.insert(forget->run);
      if (catalog_.pending_runs.Find(forget->run) == nullptr) orphans_.insert(forget->run);
      if (catalog_.IsReserved(forget->run) &&
          catalog_.pending_runs.Find(forget->run)->server != entry.server) {
        stage_.Note("reservation abandoned by another server");
      }
    }
  }
}

// A DDL lock and a prepared transaction are both reasons to refuse a drop that was queued.
void Referee::NoteObstaclesToDrops(std::uint64_t entry) {
  catalog_.ddl_locks.ForEach([&](const std::string& name, const DdlLock& ddl_lock) {
    name_changes_.emplace(name, entry);
    lock_holders_[{name, entry}] = ddl_lock.server;
  });
  for (const auto& [id, table] : history_.back()) {
    if (!catalog_.PreparedOn(id).empty()) name_changes_.emplace(table->name, entry);
  }
}

void Referee::FollowDdlLocks(const JournalEntry& entry) {
  std::set<std::string> released;
  for (const Operation& operation : entry.operations) {
    if (const auto* take = std::get_if<TakeDdlLock>(&operation)) {
      Require(catalog_.ddl_locks.Find(take->name) == nullptr || released.contains(take->name),
              "a DDL lock was taken twice");
      locked_in_[take->name] = entry.session;
      stage_.Note("DDL lock taken");
    } else if (const auto* release = std::get_if<ReleaseDdlLock>(&operation)) {
      Require(catalog_.DdlLockedBy(entry.server, release->name),
              "a server released a DDL lock not its own");
      released.insert(release->name);
      const auto taken = locked_in_.extract(release->name);
      if (taken && taken.mapped() != entry.session)
        stage_.Note("DDL lock released after a restart");
    }
  }
}

void Referee::CheckUnlocked(ServerId server, TableId table) const {
  const auto found = history_.back().find(table);
  if (found == history_.back().end()) return;
  const DdlLock* ddl_lock = catalog_.ddl_locks.Find(found->second->name);
  Require(ddl_lock == nullptr || ddl_lock->server == server,
          "a table changed behind another's DDL lock");
}

void Referee::Follow(const JournalEntry& entry) {
  std::map<Receipt, std::set<TableId>> committed;
  for (const Operation& operation : entry.operations) {
    if (const auto* write = std::get_if<WriteRows>(&operation)) {
      CheckUnlocked(entry.server, write->table);
      const Receipt receipt = ReceiptOf(*write);
      if (committed[receipt].empty()) Apply(receipt);
      committed[receipt].insert(write->table);
      if (!write->indexes.front().runs.empty()) stage_.Note("load committed");
    } else if (const auto* prepare = std::get_if<PrepareWrites>(&operation)) {
      for (const WriteRows& part : prepare->writes) {
        CheckUnlocked(entry.server, part.table);
        prepared_[prepare->id] = ReceiptOf(part);
      }
      Commit& commit = commits_.at(prepared_.at(prepare->id));
      Require(std::exchange(commit.prepared_at, entry.number) == 0, "a prepare landed twice");
      CheckFits(commit);
    } else if (const auto* finish = std::get_if<FinishPrepared>(&operation)) {
      const auto prepared = prepared_.extract(finish->id);
      if (!prepared) continue;
      Require(commits_.at(prepared.mapped()).decision.value_or(false) == finish->commit,
              "a prepared transaction ended against its decision");
      if (finish->commit) Apply(prepared.mapped());
      stage_.Note(finish->commit ? Situation("prepared and committed")
                                 : Situation("prepared and rolled back"));
    } else {
      FollowDdl(entry.server, operation);
    }
  }
  for (const auto& [receipt, tables] : committed) {
    Require(tables.size() == commits_.at(receipt).changes.size(), "half of a commit landed");
  }
  if (committed.size() > 1) stage_.Note("entry shared by commits");
}

void Referee::FollowDdl(ServerId server, const Operation& operation) {
  if (const auto* replace = std::get_if<ReplaceSqlTables>(&operation)) {
    FollowSqlTables(server, *replace);
  } else if (const auto* truncate = std::get_if<TruncateTable>(&operation)) {
    Landed(server, fmt::format("truncate {}", truncate->table));
    CheckUnlocked(server, truncate->table);
    Edit(truncate->table).rows.clear();
    stage_.Note("truncate");
  } else if (const auto* end = std::get_if<EndDrop>(&operation)) {
    FollowDrop(*end);
  }
}

void Referee::FollowSqlTables(ServerId server, const ReplaceSqlTables& replace) {
  State& state = history_.back();
  std::set<TableId> removed;
  for (const std::string& name : replace.removed) {
    const TableId id = Named(history_.size() - 1, name);
    Require(id != 0, "an entry removed a table that is not there");
    CheckUnlocked(server, id);
    removed.insert(id);
  }
  for (const SqlTable& added : replace.added) {
    const TableId id = added.partitions.front().table;
    if (removed.erase(id) != 0) {
      if (state.at(id)->name == added.name) continue;
      Landed(server, fmt::format("rename {} {}", state.at(id)->name, added.name));
      name_changes_.emplace(std::exchange(Edit(id).name, added.name), history_.size() - 1);
      stage_.Note("rename");
    } else if (const auto dropped = dropped_.find(id); dropped != dropped_.end()) {
      Landed(server, "undrop " + added.name);
      state[id] = std::make_shared<TableModel>(TableModel{added.name, dropped->second.rows});
      stage_.Note("kept drop brought back");
    } else {
      Landed(server, "create " + added.name);
      state[id] = std::make_shared<TableModel>(TableModel{added.name});
      stage_.Note("create");
    }
    name_changes_.emplace(added.name, history_.size() - 1);
  }
  for (const TableId id : removed) {
    Landed(server, "drop " + state.at(id)->name);
    name_changes_.emplace(state.at(id)->name, history_.size() - 1);
    dropped_[id] = *state.extract(id).mapped();
    stage_.Note("drop");
  }
}

void Referee::FollowDrop(const EndDrop& end) {
  const auto* drop = catalog_.drops.Find(Drop::Key(end.name, end.id));
  Require(drop != nullptr, "a drop ended twice");
  if (end.restore) return;
  const Time kept = stage_.scheduler.now() - dropped_at_.at(Drop::Key(end.name, end.id));
  Require(kept >= retentions_.at((*drop)->server), "a dropped table was not kept for its time");
  stage_.Note("kept drop expired");
}

void Referee::Landed(ServerId server, const std::string& statement) {
  stage_.scheduler.Trace("landed: " + statement);
  Statement& counts = statements_[{server, statement}];
  Require(++counts.landed <= counts.allowed, "DDL landed that was refused, or never asked for");
}

Receipt Referee::ReceiptOf(const WriteRows& write) const {
  const IndexChanges& changes = write.indexes.front();
  Receipt receipt = 0;
  Must(ForEachRow(changes.rows, ItemTable().indexes.front().schema,
                  [&](format::Row row, std::string_view /*encoded*/) {
                    receipt = std::max(receipt, row.front().integer);
                  }));
  for (const Run& run : changes.runs) {
    for (Receipt later = std::max(receipt, kFirstReceipt); later < next_receipt_; ++later) {
      if (Item{later}.Key(kPrimary) == run.last_key) receipt = later;
    }
  }
  for (const IndexChanges& index : write.indexes) {
    for (const Run& run : index.runs) CheckStored(run);
  }
  Require(commits_.contains(receipt), "rows landed that nobody committed");
  return receipt;
}

void Referee::CheckStored(const Run& run) const {
  Require(!forgotten_.contains(run.id), "an entry names a run that was given up");
  Require(BytesOf(stage_.store, run.id) >= run.stored_bytes, "an entry names a missing block");
}

void Referee::CheckFits(const Commit& commit) const {
  for (const auto& [id, changes] : commit.changes) {
    const auto table = history_.back().find(id);
    if (table == history_.back().end()) continue;
    const Rows& rows = table->second->rows;
    for (const auto& [key, change] : changes) {
      const auto row = rows.find(key);
      if (row == rows.end() ? !change.before : change.before == row->second) continue;
      stage_.scheduler.Abort(
          fmt::format("a commit overwrote a change that it had not seen: row {} of table {} is {}",
                      key, id, row == rows.end() ? "gone" : "different"));
    }
  }
}

void Referee::Apply(Receipt receipt) {
  stage_.scheduler.Trace(fmt::format("landed: commit {}", receipt));
  Commit& commit = commits_.at(receipt);
  Require(!commit.refused, "a refused commit landed");
  Require(std::exchange(commit.landed_at, last_entry() + 1) == 0, "a commit landed twice");
  CheckFits(commit);
  for (const auto& [id, changes] : commit.changes) {
    // A drop may overtake a prepared transaction.
    const bool overtaken = commit.prepared_at != 0 && !history_.back().contains(id);
    Rows& rows = overtaken ? dropped_.at(id).rows : Edit(id).rows;
    for (const auto& [key, change] : changes) {
      rows.erase(key);
      if (change.after) rows[key] = *change.after;
    }
    std::set<std::uint64_t> codes;
    for (const auto& [key, item] : rows) {
      Require(!item.code || codes.insert(*item.code).second, "a unique key has a duplicate");
    }
  }
}

Referee::TableModel& Referee::Edit(TableId table) {
  Require(history_.back().contains(table), "an entry changes a table that is not there");
  const auto copy = std::make_shared<TableModel>(*history_.back()[table]);
  history_.back()[table] = copy;
  return *copy;
}

void Referee::RootLanded() {
  const Root root = Must(ReadRoot(stage_.store, Deadline::After(kTimeout)));
  Require(root.covered >= root_.covered && root.covered <= last_entry(),
          "the checkpoint went back, or past the journal");
  for (const CheckpointPart& part : root.parts) {
    Require(BytesOf(stage_.store, part.id) == part.bytes, "the root names a missing block");
  }
  if (root.parts.size() == 1) stage_.Note("checkpoint image");
  if (root.parts.size() > 1) stage_.Note("checkpoint batch");
  root_ = root;
}

void Referee::CheckDeletion(const std::string& key) const {
  const std::uint64_t owner = OwnerOf(key);
  Require(!root_.Names(owner), "a block that the root names was deleted");
  Require(!std::ranges::binary_search(catalog_.NeededRuns(), owner),
          "a block that the catalog names was deleted");
}

bool Referee::IsForgotten(const std::string& key) const {
  return forgotten_.contains(OwnerOf(key));
}

bool Referee::IsOrphan(const std::string& key) const { return orphans_.contains(OwnerOf(key)); }

void Referee::Submitted(Receipt receipt, Changes changes) {
  stage_.scheduler.Trace(fmt::format("commits {}", receipt));
  commits_[receipt].changes = std::move(changes);
}

void Referee::Answered(Receipt receipt, const Status& commit) {
  Commit& known = commits_.at(receipt);
  if (commit) {
    Require(known.landed_at != 0, "an acknowledged commit is not in the store");
    return stage_.Note("acknowledged commit");
  }
  known.unknown = commit.Is(ErrorCode::kUnknownOutcome);
  if (known.unknown) return;
  known.refused = true;
  Require(known.landed_at == 0, "a commit was refused after it had landed");
  stage_.Note("refused commit");
}

void Referee::Prepared(Receipt receipt) const {
  Require(commits_.at(receipt).prepared_at != 0, "an acknowledged prepare is not in the store");
}

bool Referee::Decide(Receipt receipt, bool commit) {
  Commit& known = commits_.at(receipt);
  if (!known.decision) known.decision = commit && !known.refused;
  return *known.decision;
}

void Referee::Finished(ServerId server, Receipt receipt) {
  const Commit& commit = commits_.at(receipt);
  if (!commit.decision.value() || commit.landed_at != 0) return;
  stage_.Note("outcome kept on the local disk");
  debts_[server].emplace_back([&commit](std::uint64_t entry) {
    return commit.landed_at != 0 && commit.landed_at <= entry;
  });
}

void Referee::Took(ServerId server, const Table& table, std::uint64_t auto_increment) {
  Counter& counter = auto_increment_[{table.id, table.emptied_at}];
  Require(counter.taken.insert(auto_increment).second, "an AUTO_INCREMENT value was given twice");
  const ServerId earlier = std::exchange(counter.last_taker, server);
  if (earlier != 0 && earlier != server) stage_.Note("AUTO_INCREMENT passed between servers");
}

bool Referee::MayClash(std::uint64_t floor, TableId table, const Item& item) const {
  return std::ranges::any_of(std::span(history_).subspan(floor), [&](const State& state) {
    const auto found = state.find(table);
    return found != state.end() && std::ranges::any_of(found->second->rows, [&](const auto& row) {
             return row.first == item.id || (item.code && row.second.code == item.code);
           });
  });
}

std::uint64_t Referee::Asked(ServerId server, const std::string& statement) {
  stage_.scheduler.Trace("asks: " + statement);
  Statement& counts = statements_[{server, statement}];
  ++counts.allowed;
  return counts.landed;
}

void Referee::Refused(ServerId server, const std::string& statement) {
  Statement& counts = statements_[{server, statement}];
  Require(counts.landed <= --counts.allowed, "DDL was refused after it had landed");
}

void Referee::Done(ServerId server, const std::string& statement, std::uint64_t landed_before) {
  Require(statements_[{server, statement}].landed > landed_before,
          "acknowledged DDL is not in the store");
}

void Referee::Dropped(ServerId server, std::uint64_t known, const std::string& name) {
  // Another server may have locked the name before the drop was queued. That gets the drop refused
  // even if no further entry follows.
  const auto holder = lock_holders_.find({name, known});
  if (holder != lock_holders_.end() && holder->second != server) return;
  // The drop has been done, or another server's DDL has got it refused.
  const Debt paid = [=, this](std::uint64_t entry) {
    const auto next = name_changes_.upper_bound({name, known});
    return (next != name_changes_.end() && next->first == name && next->second <= entry) ||
           Named(known, name) == 0;
  };
  if (!paid(last_entry())) stage_.Note("rename or drop queued");
  debts_[server].push_back(paid);
}

// A rename holds its DDL locks, so only a drop by its own server can keep it from taking effect.
void Referee::Renamed(ServerId server, std::uint64_t known, const std::string& from,
                      const std::string& to) {
  const TableId id = Named(known, from);
  const Debt paid = [=, this](std::uint64_t entry) {
    for (std::uint64_t at = known; at <= entry; ++at) {
      if (Named(at, to) == id || !history_[at].contains(id)) return true;
    }
    return false;
  };
  if (!paid(last_entry())) stage_.Note("rename or drop queued");
  debts_[server].push_back(paid);
}

TableId Referee::Named(std::uint64_t entry, const std::string& name) const {
  for (const auto& [id, table] : history_[entry]) {
    if (table->name == name) return id;
  }
  return 0;
}

Referee::Floor Referee::FloorOf(ServerId server) {
  std::erase_if(debts_[server], [&](const Debt& paid) { return paid(last_entry()); });
  return {last_entry(), debts_[server]};
}

Referee::Floor Referee::FloorOfTransaction(ServerId server, SessionId session,
                                           const Snapshot& known) {
  Floor floor = FloorOf(server);
  if (!known || !known->read_lease.HeldBy(session)) return floor;
  while (floor.entry > known->number &&
         (writers_[floor.entry] == session || writers_[floor.entry] == 0)) {
    --floor.entry;
  }
  return floor;
}

void Referee::CheckFloor(const Floor& floor, std::uint64_t entry) const {
  Require(entry >= floor.entry, "a read missed an entry that had landed before it began");
  for (const Debt& paid : floor.debts) {
    Require(paid(entry), "a read missed what its own server had acknowledged");
  }
}

void Referee::CheckSnapshot(const Floor& floor, std::uint64_t ceiling,
                            const std::map<TableId, Items>& seen) {
  const auto fits = [&](const State& state) {
    return std::ranges::all_of(seen, [&](const auto& table) {
      const auto found = state.find(table.first);
      return found != state.end() &&
             std::ranges::equal(found->second->rows, table.second, {}, &Rows::value_type::second);
    });
  };
  std::uint64_t entry = ceiling;
  for (; !fits(history_[entry]); --entry) Require(entry != 0, "a read saw a state that never was");
  CheckFloor(floor, entry);
  if (!seen.empty()) stage_.Note("snapshot checked");
}

void Referee::CheckCatalog(const Floor& floor, const Catalog& seen) const {
  CheckFloor(floor, seen.number);
  const State& state = history_.at(seen.number);
  std::size_t names = 0;
  seen.sql_tables.ForEach([&](const std::string& name, const auto& table) {
    const TableId id = table->partitions.front().table;
    Require(state.contains(id) && state.at(id)->name == name, "a table has the wrong name");
    Require(state.at(id)->rows.size() == seen.Find(id)->rows, "a table has the wrong row count");
    ++names;
  });
  Require(names == state.size(), "a table is missing");
}

void Referee::CheckOutcomes() {
  Require(catalog_.ddl_locks.size() == 0, "a DDL lock was never released");
  Require(prepared_.empty(), "a prepared transaction was never finished");
  for (const auto& [receipt, commit] : commits_) {
    Require(commit.landed_at != 0 || !commit.decision.value_or(false),
            "a commit that was decided never landed");
    if (!commit.unknown) continue;
    stage_.Note(commit.landed_at != 0 ? Situation("unknown outcome that landed")
                                      : Situation("unknown outcome that never landed"));
  }
}

void Referee::CheckAgreement(const Catalog& seen) const {
  Require(ImageOf(seen) == ImageOf(catalog_), "a server's catalog differs from the journal's");
}

void Referee::CheckForLeaks() const {
  std::set<std::uint64_t> named;
  for (const CheckpointPart& part : root_.parts) named.insert(part.id);
  for (const auto& [id, table] : history_.back()) {
    for (const Layers& layers : catalog_.Find(id)->indexes) {
      for (const Layer& layer : layers) {
        if (!layer.run) continue;
        CheckStored(*layer.run);
        named.insert(layer.run->id);
      }
    }
  }
  for (const auto& [key, bytes] : stage_.store.blocks) {
    Require(named.contains(OwnerOf(key)), "a block has leaked");
  }
  for (const RunId run : catalog_.NeededRuns()) {
    Require(named.contains(run), "the catalog keeps a run that no table has");
  }
}

}  // namespace coldbase::db::simulation
