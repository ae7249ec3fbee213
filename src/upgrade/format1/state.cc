#include "upgrade/format1/state.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "hbase/data.h"

namespace coldbase::upgrade::format1 {
namespace {

using Layers = std::vector<Layer>;

Failure Inconsistent(const char* what) { return Fail(ErrorCode::kCorrupt, what); }

template <typename Map>
auto* FindIn(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

void RegisterName(State& state, const TableState& table) {
  state.names[table.name] = table.id;
  const std::string base = BaseName(table.name);
  // EXCHANGE PARTITION moves a description to a table that it does not describe.
  if (!table.description || !IsUsersName(base) || table.description->parts.empty() ||
      base + table.description->parts.front() != table.name) {
    return;
  }
  state.described[base] = table.id;
  state.name_tombstones.erase(base);
}

// Applies the operations of one entry, with the same result as the releases that wrote format 1.
class Replayer {
 public:
  Replayer(const JournalEntry& entry, State& state) : entry_(entry), state_(state) {}

  Status operator()(const CreateTable& create) {
    if (state_.tables.contains(create.table)) return Inconsistent("its new table exists");
    Table& table = state_.tables[create.table];
    table.state = {.id = create.table,
                   .creator = entry_.server,
                   .defined_at = entry_.number,
                   .emptied_at = entry_.number,
                   .created_ms = entry_.time_ms,
                   .auto_increment = create.auto_increment,
                   .temporary_in = create.temporary ? entry_.session : 0,
                   .built = create.definition.cells && create.definition.cells->external,
                   .auto_increment_floor = create.auto_increment};
    table.definition = create.definition;
    table.indexes.resize(create.definition.indexes.size());
    if (table.indexes.empty()) return Inconsistent("its new table has no index");
    return GiveName(table.state, create.name);
  }

  Status operator()(const DropTable& drop) {
    CB_ASSIGN(Table * table, FindTable(drop.table));
    const bool kept = KeepForUndrop(*table, drop.keep_ms);
    RemoveName(table->state);
    // A dropped EXTERNAL table stays until HBase has its commits.
    const auto& cells = table->definition.cells;
    if (kept || (cells && cells->external && !table->indexes.front().empty())) {
      table->state.description.reset();
      table->state.dropped = true;
      table->state.temporary_in = 0;
      table->state.defined_at = entry_.number;
      return {};
    }
    RemoveRows(*table);
    state_.tables.erase(drop.table);
    return {};
  }

  Status operator()(const RenameTable& rename) {
    CB_ASSIGN(Table * table, FindTable(rename.table));
    // DDL that moves a table out of a locked name or a work name goes on under the new name.
    const std::string& from = table->state.name;
    const std::string base = BaseName(rename.name);
    if (IsUsersName(base) && !state_.ddl_locks.contains(base) &&
        (WritersLockOn(from) != nullptr || !IsUsersName(BaseName(from)))) {
      LockName(base);
    }
    MarkSwitching(rename.name);
    RemoveName(table->state);
    return GiveName(table->state, rename.name);
  }

  Status operator()(const TruncateTable& truncate) {
    CB_ASSIGN(Table * table, FindTable(truncate.table));
    RemoveRows(*table);
    table->state.emptied_at = entry_.number;
    table->state.updated_ms = entry_.time_ms;
    table->state.rows = table->state.auto_increment = table->state.auto_increment_floor = 0;
    return {};
  }

  Status operator()(const WriteRows& write) {
    CB_ASSIGN(Table * table, FindTable(write.table));
    if (write.indexes.size() != table->indexes.size()) return Inconsistent("its indexes differ");
    TableState& state = table->state;
    state.rows += write.added_rows;
    // Other programs add rows to a CELLS table, and SQL may delete those rows.
    if (state.built && static_cast<std::int64_t>(state.rows) < 0) state.rows = 0;
    state.written_at = entry_.number;
    state.updated_ms = entry_.time_ms;
    state.auto_increment = std::max(state.auto_increment, write.auto_increment);
    state.auto_increment_floor = std::max(state.auto_increment_floor, write.auto_increment);
    for (std::size_t index = 0; index < write.indexes.size(); ++index) {
      CB_TRY(AddChanges(write.indexes[index], table->indexes[index]));
    }
    return state.built ? AssignTimestamp(*table) : Status();
  }

  Status operator()(const SetAutoIncrement& set) {
    CB_ASSIGN(Table * table, FindTable(set.table));
    TableState& state = table->state;
    if (set.floor) state.auto_increment_floor = std::max(state.auto_increment_floor, set.next);
    state.auto_increment =
        std::max(set.floor ? state.auto_increment : set.next, state.auto_increment_floor);
    return {};
  }

  Status operator()(const ReserveRun& reserve) {
    AddPendingRun(reserve.run);
    return {};
  }

  Status operator()(const ForgetRun& forget) {
    state_.pending_runs.erase(forget.run);
    return {};
  }

  Status operator()(const SealMemTable& seal) {
    CB_ASSIGN(Layers * layers, FindIndex(seal.table, seal.index));
    if (!layers->empty()) layers->back().open = false;
    return {};
  }

  Status operator()(const ReplaceLayers& replace) {
    CB_ASSIGN(Layers * layers, FindIndex(replace.table, replace.index));
    const auto replaced = std::ranges::search(*layers, replace.layers, {}, &Layer::id);
    if (replaced.empty() || replaced.back().open) {
      return Inconsistent("the layers that it replaces are not there");
    }
    const std::uint64_t timestamp = replaced.back().timestamp;
    MarkObsolete({replaced.begin(), replaced.end()});
    const auto place = layers->erase(replaced.begin(), replaced.end());
    if (!replace.run) return {};
    CB_ASSIGN(Layer layer, PublishRun(*replace.run));
    layer.timestamp = timestamp;
    layers->insert(place, std::move(layer));
    return {};
  }

  Status operator()(const AcknowledgeNames& acknowledge) {
    state_.acknowledged_names[entry_.server] = acknowledge.token;
    return {};
  }

  Status operator()(const ReserveRowIds& reserve) {
    state_.next_row_id = std::max(state_.next_row_id, reserve.end);
    if (reserve.floor) state_.row_id_floor = std::max(state_.row_id_floor, reserve.end);
    return {};
  }

  Status operator()(const PrepareWrites& prepare) {
    for (const WriteRows& write : prepare.writes) MarkRuns(write, &PendingRun::prepared);
    state_.prepared[prepare.id] = {prepare.id, prepare.writes, entry_.server};
    return {};
  }

  Status operator()(const FinishPrepared& finish) {
    const auto prepared = state_.prepared.extract(finish.id);
    if (!prepared) return {};
    for (const WriteRows& write : prepared.mapped().writes) {
      // A temporary table may have been dropped since the prepare.
      if (finish.commit && state_.tables.contains(write.table)) {
        CB_TRY((*this)(write));
      } else {
        MarkRuns(write, &PendingRun::obsolete);
      }
    }
    return {};
  }

  Status operator()(const ProposeDefinition& propose) {
    CB_ASSIGN(Table * table, FindTable(propose.table));
    table->proposed = propose.definition;
    table->state.proposed_version = propose.version;
    MarkSwitching(table->state.name);
    return {};
  }

  Status operator()(const AdoptDefinition& adopt) {
    CB_ASSIGN(Table * table, FindTable(adopt.table));
    std::optional<TableDefinition> proposed = std::exchange(table->proposed, std::nullopt);
    if (!proposed || proposed->indexes.empty()) return Inconsistent("no definition was proposed");
    const std::vector<IndexDefinition>& before = table->definition.indexes;
    std::vector<Layers> kept;
    for (const IndexDefinition& index : proposed->indexes) {
      // Every id is zero in a table whose indexes are never rearranged, so the position comes
      // first.
      std::size_t position = kept.size();
      if (position >= before.size() || before[position].id != index.id) {
        position = std::ranges::find(before, index.id, &IndexDefinition::id) - before.begin();
      }
      if (position >= before.size()) return Inconsistent("its index is not there");
      kept.push_back(std::exchange(table->indexes[position], {}));
    }
    for (const Layers& dropped : table->indexes) MarkObsolete(dropped);
    table->indexes = std::move(kept);
    table->definition = std::move(*proposed);
    table->state.defined_at = entry_.number;
    return {};
  }

  Status operator()(const BuildBaseTable& build) {
    CB_ASSIGN(Table * table, FindTable(build.table));
    table->state.built = true;
    return AssignTimestamp(*table);
  }

  Status operator()(const RecordApplied& applied) {
    CB_ASSIGN(Table * table, FindTable(applied.table));
    for (Layers& layers : table->indexes) {
      const auto later = std::ranges::upper_bound(layers, applied.timestamp, {}, &Layer::timestamp);
      MarkObsolete({layers.begin(), later});
      layers.erase(layers.begin(), later);
    }
    if (table->state.dropped && table->indexes.front().empty()) state_.tables.erase(applied.table);
    return {};
  }

  Status operator()(const RaiseTimestampFloor& raise) {
    std::uint64_t& floor = state_.timestamp_floors[raise.hbase_table];
    floor = std::max(floor, raise.timestamp);
    return {};
  }

  Status operator()(const FinishDeletion& finish) {
    state_.pending_deletions.erase(finish.owner);
    return {};
  }

  Status operator()(const DescribeTable& describe) {
    if (!describe.description || describe.description->parts.empty()) {
      return Inconsistent("its description is empty");
    }
    const Description& description = *describe.description;
    const std::optional<Description> before = DescriptionOf(describe.name);
    if (before) state_.tables.at(state_.described.at(describe.name)).state.description.reset();
    for (const std::string& part : description.parts) {
      const std::uint64_t* id = FindIn(state_.names, describe.name + part);
      if (id == nullptr) return Inconsistent("a part of its table is not there");
      CB_ASSIGN(Table * table, FindTable(*id));
      if (!before || before->version != description.version) MarkReshaped(table->state);
      table->state.description.reset();
      if (&part != description.parts.data()) continue;
      table->state.description = description;
      RegisterName(state_, table->state);
    }
    return {};
  }

  Status operator()(const TakeDdlLock& take) {
    LockName(take.name);
    return {};
  }

  Status operator()(const ReleaseDdlLock& release) {
    state_.ddl_locks.erase(release.name);
    return {};
  }

  Status operator()(const EndDrop& end) {
    const auto drop = state_.drops.extract({end.name, end.id});
    if (!drop) return Inconsistent("its drop is not there");
    for (const std::uint64_t id : drop.mapped().tables) {
      CB_ASSIGN(Table * table, FindTable(id));
      if (end.restored_as.empty()) {
        RemoveRows(*table);
        state_.tables.erase(id);
        continue;
      }
      TableState& state = table->state;
      state.dropped = false;
      state.defined_at = state.emptied_at = entry_.number;
      CB_TRY(GiveName(state, end.restored_as + state.name.substr(end.name.size())));
    }
    return {};
  }

 private:
  Result<Table*> FindTable(std::uint64_t id) {
    Table* table = FindIn(state_.tables, id);
    if (table == nullptr) return Inconsistent("its table is not there");
    return table;
  }

  Result<Layers*> FindIndex(std::uint64_t id, std::uint32_t index) {
    CB_ASSIGN(Table * table, FindTable(id));
    if (index >= table->indexes.size()) return Inconsistent("its index is not there");
    return &table->indexes[index];
  }

  std::optional<Description> DescriptionOf(const std::string& base) const {
    const std::uint64_t* id = FindIn(state_.described, base);
    return id == nullptr ? std::nullopt : state_.tables.at(*id).state.description;
  }

  void MarkReshaped(TableState& table) const {
    table.shaped_at = entry_.number;
    table.shaped_by = entry_.server;
  }

  Status GiveName(TableState& table, const std::string& name) {
    if (state_.names.contains(name)) return Inconsistent("its table name is taken");
    table.name = name;
    MarkReshaped(table);
    RegisterName(state_, table);
    return {};
  }

  // Format 1 forgot the oldest name tombstones to bound its catalog. No operation depends on one,
  // so this replay keeps them all.
  void RemoveName(const TableState& table) {
    state_.names.erase(table.name);
    MarkSwitching(table.name);
    const std::string base = BaseName(table.name);
    const std::uint64_t* carrier = FindIn(state_.described, base);
    if (carrier == nullptr || *carrier != table.id) return;
    state_.described.erase(base);
    state_.name_tombstones[base] = entry_.number;
  }

  void LockName(const std::string& base) {
    state_.ddl_locks[base] = {base,           entry_.server, entry_.number,
                              entry_.time_ms, false,         DescriptionOf(base)};
  }

  DdlLock* WritersLockOn(const std::string& name) {
    DdlLock* lock = FindIn(state_.ddl_locks, BaseName(name));
    return lock != nullptr && lock->server == entry_.server ? lock : nullptr;
  }

  void MarkSwitching(const std::string& name) {
    if (DdlLock* lock = WritersLockOn(name)) lock->switching = true;
  }

  // Adds the table to its statement's Drop. Returns false if the table could not be brought back.
  bool KeepForUndrop(const Table& table, std::uint64_t keep_ms) {
    if (keep_ms == 0 || table.definition.cells) return false;
    const std::string base = BaseName(table.state.name);
    const DdlLock* lock = FindIn(state_.ddl_locks, base);
    const std::uint64_t id = lock != nullptr ? lock->taken_at : entry_.number;
    const Drop* begun = FindIn(state_.drops, {base, id});
    Drop drop =
        begun != nullptr
            ? *begun
            : Drop{base,           id,      entry_.server,
                   entry_.time_ms, keep_ms, lock != nullptr ? lock->before : DescriptionOf(base)};
    // A table that got its name after the lock was taken is not the table that was described.
    if (!drop.description || !drop.description->link.empty() || table.state.shaped_at >= id ||
        std::ranges::count(drop.description->parts, table.state.name.substr(base.size())) == 0) {
      return false;
    }
    drop.tables.push_back(table.state.id);
    state_.drops[{base, id}] = std::move(drop);
    return true;
  }

  Status AddChanges(const IndexChanges& changes, Layers& layers) {
    for (const Run& run : changes.runs) {
      if (!layers.empty()) layers.back().open = false;
      CB_ASSIGN(Layer layer, PublishRun(run));
      layers.push_back(std::move(layer));
    }
    if (changes.rows.empty()) return {};
    if (layers.empty() || !layers.back().open) {
      layers.push_back({.id = state_.next_layer_id++, .open = true});
    }
    layers.back().rows += changes.rows;
    return {};
  }

  void RemoveRows(Table& table) {
    for (Layers& layers : table.indexes) MarkObsolete(std::exchange(layers, {}));
    const auto& cells = table.definition.cells;
    if (!cells || cells->external) return;
    const std::string owner = fmt::format("{:016x}-{}", table.state.id, table.state.emptied_at);
    state_.pending_deletions[owner] = {owner, cells->space, cells->name, entry_.server};
    table.state.built = false;
  }

  // Gives this entry's timestamp to the layers of a CELLS table that have none yet.
  Status AssignTimestamp(Table& table) {
    const auto& cells = table.definition.cells;
    if (!cells) return Inconsistent("its table has no cells");
    if (timestamps_.empty()) {
      state_.base_timestamp = std::max(state_.base_timestamp + 1, entry_.time_ms);
    }
    const std::string name = hbase::TableName{cells->space, cells->name}.ToString();
    const std::uint64_t* stored_floor = FindIn(state_.timestamp_floors, name);
    const std::uint64_t floor = stored_floor == nullptr ? 0 : *stored_floor;
    const std::uint64_t timestamp =
        timestamps_.try_emplace(name, std::max(state_.base_timestamp, floor + 1)).first->second;
    if (timestamp > state_.base_timestamp) {
      state_.timestamp_floors[name] = timestamp;
    } else if (floor != 0) {
      state_.timestamp_floors.erase(name);
    }
    for (Layers& layers : table.indexes) {
      for (auto layer = layers.rbegin(); layer != layers.rend() && layer->timestamp == 0; ++layer) {
        layer->timestamp = timestamp;
        layer->open = false;
      }
    }
    return {};
  }

  Result<Layer> PublishRun(const Run& run) {
    const auto pending = state_.pending_runs.extract(run.id);
    if (!pending || pending.mapped().obsolete) return Inconsistent("its run was not reserved");
    return Layer{.id = state_.next_layer_id++, .run = run};
  }

  PendingRun& AddPendingRun(std::uint64_t id) {
    return state_.pending_runs[id] = {
               id, false, false, entry_.server, entry_.session, entry_.time_ms};
  }

  void MarkObsolete(std::span<const Layer> layers) {
    for (const Layer& layer : layers) {
      if (layer.run) AddPendingRun(layer.run->id).obsolete = true;
    }
  }

  void MarkRuns(const WriteRows& write, bool PendingRun::* flag) {
    for (const IndexChanges& changes : write.indexes) {
      for (const Run& run : changes.runs) AddPendingRun(run.id).*flag = true;
    }
  }

  const JournalEntry& entry_;
  State& state_;
  std::map<std::string, std::uint64_t> timestamps_;  // Given by this entry, by HBase table.
};

}  // namespace

Result<State> StateOf(Image image) {
  State state{image.number, image.next_layer_id, image.next_row_id, image.row_id_floor,
              image.base_timestamp};
  for (Table& table : image.tables) {
    if (table.indexes.empty() || table.indexes.size() != table.definition.indexes.size()) {
      return Inconsistent("a table's layers do not match its indexes");
    }
    if (!table.state.dropped) RegisterName(state, table.state);
    state.tables.emplace(table.state.id, std::move(table));
  }
  for (const auto& [name, since] : image.name_tombstones) state.name_tombstones[name] = since;
  for (const DdlLock& lock : image.ddl_locks) state.ddl_locks[lock.name] = lock;
  for (const Drop& drop : image.drops) state.drops[{drop.name, drop.id}] = drop;
  for (const auto& [server, token] : image.acknowledged_names) {
    state.acknowledged_names[server] = token;
  }
  for (const PendingRun& run : image.pending_runs) state.pending_runs[run.id] = run;
  for (const PrepareWrites& prepared : image.prepared) state.prepared[prepared.id] = prepared;
  for (const PendingDeletion& deletion : image.pending_deletions) {
    state.pending_deletions[deletion.owner] = deletion;
  }
  for (const auto& [name, floor] : image.timestamp_floors) state.timestamp_floors[name] = floor;
  for (const auto& [sql_server, server] : image.sql_servers) state.sql_servers[sql_server] = server;
  return state;
}

Status Replay(const JournalEntry& entry, State& state) {
  Status status;
  if (entry.number != state.number + 1) status = Inconsistent("it is out of order");
  Replayer replayer(entry, state);
  for (const Operation& operation : entry.operations) {
    if (status) status = std::visit(replayer, operation);
  }
  if (!status) {
    return WithContext(fmt::format("journal entry {} cannot be replayed", entry.number),
                       status.error());
  }
  if (entry.sql_server != 0) state.sql_servers[entry.sql_server] = entry.server;
  state.number = entry.number;
  return {};
}

std::set<std::uint64_t> ListLockHolders(const State& state) {
  std::set<std::uint64_t> servers;
  for (const auto& [name, lock] : state.ddl_locks) servers.insert(lock.server);
  return servers;
}

Status EndStatement(const std::string& name, const std::optional<Description>& description,
                    State& state) {
  const JournalEntry entry{.number = state.number, .server = state.ddl_locks.at(name).server};
  Replayer replay(entry, state);
  const auto is_stored = [&](const std::string& part) { return state.names.contains(name + part); };
  if (description && std::ranges::all_of(description->parts, is_stored)) {
    for (const std::string& part : description->parts) {
      const Table& table = state.tables.at(state.names.at(name + part));
      // A mapped table's commits must reach HBase under the old mapping. Its proposal is then left
      // for the server that next opens the table.
      const auto& cells = table.definition.cells;
      const bool must_drain = cells && cells->shape != 0 && !table.indexes.front().empty();
      if (table.proposed && table.state.proposed_version == description->version && !must_drain)
        CB_TRY(replay(AdoptDefinition{table.state.id}));
    }
    CB_TRY(replay(DescribeTable{name, description}));
  }
  return replay(ReleaseDdlLock{name});
}

}  // namespace coldbase::upgrade::format1
