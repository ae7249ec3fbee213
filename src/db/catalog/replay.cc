#include "db/catalog/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "db/index/layer.h"

namespace coldbase::db {
namespace {

Failure Misfit(std::string_view what) { return Fail(ErrorCode::kCorrupt, std::string(what)); }

constexpr std::size_t kNameTombstonesKept = 8192;

// Trimming sorts the tombstones, so it waits until there are twice as many as are kept.
void ForgetOldNameTombstones(Catalog& catalog) {
  if (catalog.name_tombstones.size() < 2 * kNameTombstonesKept) return;
  std::vector<std::pair<std::uint64_t, std::string>> all;
  catalog.name_tombstones.ForEach(
      [&](const std::string& name, std::uint64_t since) { all.emplace_back(since, name); });
  std::ranges::sort(all);
  all.resize(all.size() - kNameTombstonesKept);
  for (const auto& [since, name] : all) catalog.name_tombstones.Erase(name);
}

const Layer* FindRun(const Table& table, RunId id) {
  for (const Layers& layers : table.indexes) {
    for (const Layer& layer : layers) {
      if (layer.run && layer.run->id == id) return &layer;
    }
  }
  return nullptr;
}

// A store keeps thousands of generations, so all tables are searched only if `source` lacks the
// run.
const Layer* FindPublishedRun(const Catalog& catalog, RunId id, TableId source) {
  const Table* const likely = catalog.Find(source);
  const Layer* found = likely != nullptr ? FindRun(*likely, id) : nullptr;
  if (found != nullptr) return found;
  catalog.tables.ForEach([&](TableId /*id*/, const auto& table) {
    if (found == nullptr) found = FindRun(*table, id);
  });
  return found;
}

// Applies the operations of one entry, one call for each.
class Replayer {
 public:
  // Copies of a catalog share their memtables, so a trial must not add rows to those.
  enum class Mode : std::uint8_t { kApply, kTrial };

  Replayer(const JournalEntry& entry, Catalog& catalog, Mode mode)
      : entry_(entry), catalog_(catalog), mode_(mode) {}

  Status ApplyAll() {
    if (entry_.number != catalog_.number + 1) return Misfit("it is out of order");
    for (const Operation& operation : entry_.operations) CB_TRY(std::visit(*this, operation));
    return {};
  }

  Status operator()(const CreateTable& create) {
    if (catalog_.Find(create.table) != nullptr) return Misfit("its new table exists");
    auto table = std::make_shared<Table>();
    table->id = create.table;
    table->name = create.name;
    table->partition = create.partition;
    table->staged_by = create.staged_by;
    table->creator = entry_.server;
    table->defined_at = table->emptied_at = entry_.number;
    if (create.temporary) table->temporary_in = entry_.session;
    table->created_ms = entry_.time_ms;
    table->auto_increment = table->auto_increment_floor = create.auto_increment;
    table->definition = std::make_shared<const TableDefinition>(create.definition);
    table->indexes.resize(create.definition.indexes.size());
    table->built = table->base() != nullptr && table->base()->external;
    catalog_.tables.Set(table->id, table);
    return {};
  }

  Status operator()(const CreateGeneration& create) {
    if (create.tier == 0 || create.indexes.size() != create.definition.indexes.size())
      return Misfit("its generation is malformed");
    CB_TRY((*this)(CreateTable{create.table, create.name, create.definition}));
    CB_ASSIGN(Table * table, Edit(create.table));
    table->tier = create.tier;
    table->rows = create.rows;
    if (create.copied) {
      table->creator = 0;
      table->created_ms = create.created_ms;
    }
    for (std::size_t index = 0; index < create.indexes.size(); ++index) {
      for (const Run& run : create.indexes[index]) {
        const Layer* const found = catalog_.IsReserved(run.id)
                                       ? nullptr
                                       : FindPublishedRun(catalog_, run.id, create.source);
        CB_ASSIGN(table->indexes[index].emplace_back(),
                  found != nullptr ? Result<Layer>(*found) : Publish(run));
      }
    }
    return {};
  }

  Status operator()(const DropTable& drop) {
    CB_ASSIGN(Table * table, Edit(drop.table));
    if (table->dropped) return Misfit("its table has been dropped");
    if (table->sql_table == 0) {
      DropStoredTable(*table, false);
      return {};
    }
    if (catalog_.FindSqlTable(table->sql_table)->partitions.size() != 1)
      return Misfit("its table is one of several partitions");
    return (*this)(ReplaceSqlTables{.removed = {table->name}});
  }

  Status operator()(const ReplaceSqlTables& replace) {
    std::map<SqlTableId, SqlTable> removed;
    for (const std::string& name : replace.removed) {
      CB_ASSIGN(SqlTable table, RemoveSqlTable(name));
      removed[table.id] = std::move(table);
    }
    for (SqlTable table : replace.added) {
      const auto old = removed.find(table.id);
      if (!table.definition && old != removed.end()) table.definition = old->second.definition;
      CB_TRY(AddSqlTable(std::move(table)));
    }
    for (const auto& [id, table] : removed) CB_TRY(DropUnusedPartitions(table, replace.keep_ms));
    ForgetOldNameTombstones(catalog_);
    return {};
  }

  Status operator()(const TruncateTable& truncate) {
    CB_ASSIGN(Table * table, Edit(truncate.table));
    Empty(*table);
    table->emptied_at = entry_.number;
    table->updated_ms = entry_.time_ms;
    table->rows = 0;
    table->auto_increment = table->auto_increment_floor = 0;
    return {};
  }

  Status operator()(const WriteRows& write) {
    CB_ASSIGN(Table * table, Edit(write.table));
    if (write.indexes.size() != table->indexes.size()) return Misfit("its indexes differ");
    if (!table->proposed_indexes.empty()) Withdraw(*table);
    table->rows += write.added_rows;
    table->written_at = entry_.number;
    // Other programs add rows to a base table, and SQL may delete those, so the count can go
    // negative.
    if (table->built && static_cast<std::int64_t>(table->rows) < 0) table->rows = 0;
    table->auto_increment = std::max(table->auto_increment, write.auto_increment);
    table->auto_increment_floor = std::max(table->auto_increment_floor, write.auto_increment);
    table->updated_ms = entry_.time_ms;
    for (std::size_t index = 0; index < write.indexes.size(); ++index) {
      CB_TRY(Write(write.indexes[index], table->definition->indexes[index].schema,
                   table->indexes[index]));
    }
    if (table->built) AssignTimestamps(*table);
    return {};
  }

  Status operator()(const SetAutoIncrement& set) {
    CB_ASSIGN(Table * table, Edit(set.table));
    if (set.floor) table->auto_increment_floor = std::max(table->auto_increment_floor, set.next);
    table->auto_increment =
        std::max(set.floor ? table->auto_increment : set.next, table->auto_increment_floor);
    return {};
  }

  Status operator()(const ReserveRun& reserve) {
    catalog_.pending_runs.Set(reserve.run, NewPendingRun(reserve.run));
    return {};
  }

  Status operator()(const ForgetRun& forget) {
    catalog_.pending_runs.Erase(forget.run);
    return {};
  }

  Status operator()(const SealMemTable& seal) {
    CB_ASSIGN(Layers * layers, EditIndex(seal.table, seal.index));
    if (!layers->empty()) layers->back().open = false;
    return {};
  }

  Status operator()(const ReplaceLayers& replace) {
    CB_ASSIGN(Layers * layers, EditIndex(replace.table, replace.index));
    const std::span<const Layer> replaced = FindLayers(*layers, replace.layers);
    if (replaced.empty()) return Misfit("the layers that it replaces are not there");
    const std::uint64_t timestamp = replaced.back().timestamp;
    MarkObsolete(replaced);
    const auto first = layers->begin() + (replaced.data() - layers->data());
    const auto place = layers->erase(first, first + std::ssize(replaced));
    if (!replace.run) return {};
    CB_ASSIGN(Layer layer, Publish(*replace.run));
    layer.timestamp = timestamp;
    layers->insert(place, std::move(layer));
    return {};
  }

  Status operator()(const ReserveRowIds& reserve) {
    catalog_.next_row_id = std::max(catalog_.next_row_id, reserve.end);
    if (reserve.floor) catalog_.row_id_floor = std::max(catalog_.row_id_floor, reserve.end);
    return {};
  }

  Status operator()(const PrepareWrites& prepare) {
    for (const WriteRows& write : prepare.writes) MarkRuns(write, &PendingRun::prepared);
    auto kept = std::make_shared<PrepareWrites>(prepare);
    kept->server = entry_.server;
    for (WriteRows& write : kept->writes) {
      for (IndexChanges& changes : write.indexes) {
        for (Run& run : changes.runs) run.lease.reset();
      }
    }
    catalog_.prepared.Set(prepare.id, std::move(kept));
    return {};
  }

  Status operator()(const FinishPrepared& finish) {
    const auto* found = catalog_.prepared.Find(finish.id);
    if (found == nullptr) return {};
    for (const WriteRows& write : (*found)->writes) {
      // Only a temporary or a staged table can have been dropped since the prepare.
      if (finish.commit && catalog_.Find(write.table) != nullptr) {
        CB_TRY((*this)(write));
      } else {
        MarkRuns(write, &PendingRun::obsolete);
      }
    }
    catalog_.prepared.Erase(finish.id);
    return {};
  }

  Status operator()(const ProposeDefinition& propose) {
    CB_ASSIGN(Table * table, Edit(propose.table));
    Withdraw(*table);
    table->proposed = std::make_shared<const TableDefinition>(propose.definition);
    table->proposed_version = propose.version;
    table->proposed_indexes = propose.built;
    for (BuiltIndex& index : table->proposed_indexes) {
      for (Run& run : index.runs) {
        if (!catalog_.IsReserved(run.id)) return Misfit("its run was not reserved");
        run.lease.reset();
      }
      MarkRuns(index.runs, &PendingRun::prepared);
    }
    // The proposal may be adopted before the SQL definition that goes with it is published.
    if (catalog_.DdlLockedBy(entry_.server, table->name)) {
      DdlLock lock = *catalog_.ddl_locks.Find(table->name);
      lock.blocks_reads = true;
      catalog_.ddl_locks.Set(table->name, std::move(lock));
    }
    return {};
  }

  Status operator()(const AdoptDefinition& adopt) {
    CB_ASSIGN(Table * table, Edit(adopt.table));
    if (!table->proposed) return Misfit("no definition was proposed");
    std::vector<Layers> kept;
    const std::vector<BuiltIndex> built = std::exchange(table->proposed_indexes, {});
    for (const IndexDefinition& index : table->proposed->indexes) {
      if (const auto added = std::ranges::find(built, index.id, &BuiltIndex::id);
          added != built.end()) {
        Layers& layers = kept.emplace_back();
        for (const Run& run : added->runs) {
          CB_ASSIGN(layers.emplace_back(), Publish(run));
        }
        continue;
      }
      const Layers* layers = table->LayersOf(index.id, kept.size());
      if (layers == nullptr) return Misfit("its index is not there");
      kept.push_back(std::exchange(table->indexes[layers - table->indexes.data()], {}));
    }
    for (const Layers& dropped : table->indexes) MarkObsolete(dropped);
    table->indexes = std::move(kept);
    table->definition = std::exchange(table->proposed, nullptr);
    table->defined_at = entry_.number;
    return {};
  }

  Status operator()(const WithdrawDefinition& withdraw) {
    CB_ASSIGN(Table * table, Edit(withdraw.table));
    Withdraw(*table);
    return {};
  }

  Status operator()(const SetLogicalSchema& set) {
    CB_ASSIGN(Table * table, Edit(set.table));
    TableDefinition definition = *table->definition;
    definition.logical_schema = set.logical_schema;
    table->definition = std::make_shared<const TableDefinition>(std::move(definition));
    return {};
  }

  Status operator()(const BuildBaseTable& build) {
    CB_ASSIGN(Table * table, Edit(build.table));
    if (table->base() == nullptr) return Misfit("its table has no base table");
    table->built = true;
    AssignTimestamps(*table);
    return {};
  }

  Status operator()(const RecordApplied& apply) {
    CB_ASSIGN(Table * table, Edit(apply.table));
    for (Layers& layers : table->indexes) {
      const auto later = std::ranges::upper_bound(layers, apply.timestamp, {}, &Layer::timestamp);
      MarkObsolete({layers.begin(), later});
      layers.erase(layers.begin(), later);
    }
    if (table->dropped && table->indexes.front().empty()) catalog_.tables.Erase(apply.table);
    return {};
  }

  Status operator()(const RaiseTimestampFloor& raise) {
    catalog_.timestamp_floors.Set(
        raise.hbase_table, std::max(catalog_.TimestampFloor(raise.hbase_table), raise.timestamp));
    return {};
  }

  Status operator()(const FinishDeletion& finish) {
    catalog_.pending_deletions.Erase(finish.owner);
    return {};
  }

  Status operator()(const TakeDdlLock& take) {
    catalog_.ddl_locks.Set(take.name, {.name = take.name,
                                       .server = entry_.server,
                                       .ddl = take.ddl,
                                       .taken_at = entry_.number,
                                       .since_ms = entry_.time_ms,
                                       .blocks_reads = take.blocks_reads});
    return {};
  }

  Status operator()(const ReleaseDdlLock& release) {
    catalog_.ddl_locks.Erase(release.name);
    return {};
  }

  Status operator()(const EndDrop& end) {
    const auto* found = catalog_.drops.Find(Drop::Key(end.name, end.id));
    if (found == nullptr) return Misfit("its drop is not there");
    for (const TableId id : (*found)->tables) {
      CB_ASSIGN(Table * table, Edit(id));
      if (end.restore) {
        table->dropped = false;
        // A snapshot from before the drop must not take the restored table for the one that it saw.
        table->defined_at = table->emptied_at = entry_.number;
      } else {
        Empty(*table);
        catalog_.tables.Erase(id);
      }
    }
    catalog_.drops.Erase(Drop::Key(end.name, end.id));
    return {};
  }

 private:
  // Leaves the table's partitions staged.
  Result<SqlTable> RemoveSqlTable(const std::string& name) {
    const SqlTable* found = catalog_.FindSqlTable(name);
    if (found == nullptr) return Misfit("its SQL table is not there");
    SqlTable table = *found;
    catalog_.sql_tables.Erase(name);
    catalog_.sql_table_names.Erase(table.id);
    if (table.definition) catalog_.name_tombstones.Set(name, entry_.number);
    for (const Partition& partition : table.partitions) {
      CB_ASSIGN(Table * stored, Edit(partition.table));
      stored->sql_table = 0;
    }
    return table;
  }

  Status AddSqlTable(SqlTable table) {
    if (table.id == 0 || table.partitions.empty()) return Misfit("its SQL table is empty");
    if (catalog_.FindSqlTable(table.name) != nullptr || catalog_.FindSqlTable(table.id) != nullptr)
      return Misfit("its SQL table's name or id is taken");
    for (const Partition& partition : table.partitions) {
      CB_ASSIGN(Table * stored, Edit(partition.table));
      if (!stored->staged()) return Misfit("its partition belongs to another table");
      stored->name = table.name;
      stored->partition = partition.name;
      stored->sql_table = table.id;
      stored->staged_by = 0;
      stored->altered_by_other_at = stored->AlteredByOtherAt(entry_.server);
      stored->altered_at = entry_.number;
      stored->altered_by = entry_.server;
    }
    catalog_.name_tombstones.Erase(table.name);
    catalog_.AddSqlTable(std::move(table));
    return {};
  }

  // Drops those partitions of a removed SQL table that no added table has taken. They can only be
  // restored if the store has their definition, and their rows are in runs.
  Status DropUnusedPartitions(const SqlTable& removed, std::uint64_t keep_ms) {
    const bool restorable = keep_ms != 0 && removed.definition && removed.definition->link.empty();
    Drop drop{removed.name, entry_.number, entry_.server, entry_.time_ms, keep_ms, removed};
    for (const Partition& partition : removed.partitions) {
      if (!catalog_.Find(partition.table)->staged()) continue;
      CB_ASSIGN(Table * stored, Edit(partition.table));
      const bool kept = restorable && stored->base() == nullptr;
      if (kept) drop.tables.push_back(stored->id);
      DropStoredTable(*stored, kept);
    }
    if (drop.tables.empty()) return {};
    const std::string key = Drop::Key(drop.name, drop.id);
    catalog_.drops.Set(key, std::make_shared<const Drop>(std::move(drop)));
    return {};
  }

  // Other programs read an external base table, so the table's last commits must still reach it.
  void DropStoredTable(Table& table, bool kept) {
    const bool has_commits_to_apply =
        table.base() != nullptr && table.base()->external && !table.indexes.front().empty();
    if (kept || has_commits_to_apply) {
      table.dropped = true;
      table.temporary_in = 0;
      table.defined_at = entry_.number;
      return;
    }
    Empty(table);
    catalog_.tables.Erase(TableId{table.id});
  }

  // Gives the layers that have no timestamp this entry's.
  void AssignTimestamps(Table& table) {
    if (timestamps_.empty())
      catalog_.base_timestamp = std::max(catalog_.base_timestamp + 1, entry_.time_ms);
    const std::string name = table.base()->table().ToString();
    const std::uint64_t floor = catalog_.TimestampFloor(name);
    const std::uint64_t timestamp =
        timestamps_.try_emplace(name, std::max(catalog_.base_timestamp, floor + 1)).first->second;
    if (timestamp > catalog_.base_timestamp) {
      catalog_.timestamp_floors.Set(name, timestamp);
    } else if (floor != 0) {
      catalog_.timestamp_floors.Erase(name);
    }
    for (Layers& layers : table.indexes) {
      for (auto layer = layers.rbegin(); layer != layers.rend() && layer->timestamp == 0; ++layer) {
        layer->timestamp = timestamp;
        layer->open = false;
      }
    }
  }

  void Withdraw(Table& table) {
    for (const BuiltIndex& index : std::exchange(table.proposed_indexes, {}))
      MarkRuns(index.runs, &PendingRun::obsolete);
    table.proposed = nullptr;
    table.proposed_version.clear();
  }

  void Empty(Table& table) {
    if (!table.proposed_indexes.empty()) Withdraw(table);
    for (Layers& layers : table.indexes) MarkObsolete(std::exchange(layers, {}));
    const BaseTableDefinition* base = table.base();
    if (base == nullptr || base->external) return;
    catalog_.pending_deletions.Set(table.Owner(),
                                   {table.Owner(), base->space, base->name, entry_.server});
    table.built = false;
  }

  void MarkRuns(const WriteRows& write, bool PendingRun::* flag) {
    for (const IndexChanges& changes : write.indexes) MarkRuns(changes.runs, flag);
  }

  void MarkRuns(const std::vector<Run>& runs, bool PendingRun::* flag) {
    for (const Run& run : runs) {
      PendingRun pending = NewPendingRun(run.id);
      pending.*flag = true;
      catalog_.pending_runs.Set(run.id, pending);
    }
  }

  // A copy of the table that only this catalog has.
  Result<Table*> Edit(TableId id) {
    const Table* shared = catalog_.Find(id);
    if (shared == nullptr) return Misfit("its table is not there");
    auto copy = std::make_shared<Table>(*shared);
    catalog_.tables.Set(id, copy);
    return copy.get();
  }

  Result<Layers*> EditIndex(TableId id, std::uint32_t index) {
    CB_ASSIGN(Table * table, Edit(id));
    if (index >= table->indexes.size()) return Misfit("its index is not there");
    return &table->indexes[index];
  }

  Status Write(const IndexChanges& changes, const format::Schema& schema, Layers& layers) {
    for (const Run& run : changes.runs) {
      // A later commit must not be added to a memtable that lies under this run.
      if (!layers.empty()) layers.back().open = false;
      CB_ASSIGN(layers.emplace_back(), Publish(run));
    }
    if (changes.rows.empty() || mode_ == Mode::kTrial) return {};
    if (layers.empty() || !layers.back().open) {
      layers.push_back(
          {.id = catalog_.next_layer_id++, .memtable = std::make_shared<MemTable>(), .open = true});
    }
    catalog_.memory_bytes -= layers.back().memory_bytes;
    CB_TRY(AddRows(changes.rows, schema, layers.back()));
    catalog_.memory_bytes += layers.back().memory_bytes;
    return {};
  }

  Result<Layer> Publish(Run run) {
    if (!catalog_.IsReserved(run.id)) return Misfit("its run was not reserved");
    catalog_.pending_runs.Erase(run.id);
    run.lease.reset();
    return Layer{.id = catalog_.next_layer_id++,
                 .run = std::make_shared<const Run>(std::move(run))};
  }

  void MarkObsolete(std::span<const Layer> layers) {
    for (const Layer& layer : layers) {
      catalog_.memory_bytes -= layer.memory_bytes;
      if (!layer.run) continue;
      PendingRun pending = NewPendingRun(layer.run->id);
      pending.obsolete = true;
      pending.readers = layer.run;
      catalog_.pending_runs.Set(pending.id, pending);
    }
  }

  PendingRun NewPendingRun(RunId id) const {
    return {
        .id = id, .server = entry_.server, .session = entry_.session, .since_ms = entry_.time_ms};
  }

  const JournalEntry& entry_;
  Catalog& catalog_;
  const Mode mode_;
  std::map<std::string, std::uint64_t> timestamps_;  // Given by this entry, by HBase table.
};

}  // namespace

Status Replay(const JournalEntry& entry, Catalog& catalog) {
  if (const Status status = Replayer(entry, catalog, Replayer::Mode::kApply).ApplyAll(); !status) {
    return WithContext(fmt::format("journal entry {} cannot be replayed", entry.number),
                       status.error());
  }
  if (const ServerId* known = catalog.sql_servers.Find(entry.sql_server);
      entry.sql_server != 0 && (known == nullptr || *known != entry.server)) {
    catalog.sql_servers.Set(entry.sql_server, entry.server);
  }
  catalog.read_lease.Replay(entry);
  catalog.number = entry.number;
  return {};
}

Status CheckReplay(const JournalEntry& entry, const Catalog& catalog) {
  Catalog copy = catalog;
  return Replayer(entry, copy, Replayer::Mode::kTrial).ApplyAll();
}

}  // namespace coldbase::db
