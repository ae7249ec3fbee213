#include "db/compaction/open_snapshots.h"

#include <algorithm>
#include <map>
#include <utility>

#include "format/row.h"

namespace coldbase::db {
namespace {

// A memtable that snapshots have, and that the newest state does not.
struct PinnedMemTable {
  std::shared_ptr<const MemTable> memtable;
  TableId table = 0;
  // False if the snapshots will never read the table, so that it needs no runs.
  bool readable = false;
  // For each number of entries that a snapshot sees, the schema of the oldest such snapshot.
  std::map<std::size_t, std::shared_ptr<const format::Schema>> prefixes;
};

bool HasMemTable(const Table& table, const Layer& wanted) {
  return std::ranges::any_of(table.indexes, [&](const Layers& layers) {
    return std::ranges::find(layers, wanted.memtable, &Layer::memtable) != layers.end();
  });
}

// Returns the memtables of the oldest snapshot first.
std::vector<PinnedMemTable> FindPinned(std::span<const std::shared_ptr<SnapshotSlot>> slots,
                                       const Catalog& newest) {
  std::multimap<std::uint64_t, Snapshot> snapshots;
  for (const auto& slot : slots) {
    const Snapshot snapshot = slot->Get();
    if (snapshot && snapshot->number < newest.number && snapshot->memory_bytes > 0)
      snapshots.emplace(snapshot->number, snapshot);
  }
  std::vector<PinnedMemTable> pinned;
  std::map<const MemTable*, std::size_t> places;
  const auto visit = [&](TableId id, const std::shared_ptr<const Table>& table) {
    const Table* now = newest.Find(id);
    if (now == table.get()) return;
    // See Transaction::Read. A table with a base table is always read in its newest state.
    const bool readable =
        now != nullptr && now->emptied_at == table->emptied_at && table->base() == nullptr;
    for (std::size_t index = 0; index < table->indexes.size(); ++index) {
      for (const Layer& layer : table->indexes[index]) {
        if (layer.run || (now != nullptr && HasMemTable(*now, layer))) continue;
        const auto [place, is_new] = places.try_emplace(layer.memtable.get(), pinned.size());
        if (is_new) pinned.push_back({layer.memtable, id, readable});
        pinned[place->second].prefixes.try_emplace(layer.memtable_entries, table->SchemaOf(index));
      }
    }
  };
  for (const auto& [number, snapshot] : snapshots) snapshot->tables.ForEach(visit);
  return pinned;
}

// Writes the newest entry of each key among the entries with ordinals in [first, end).
Result<Run> WriteEntries(RunStore& runs, const format::Schema& schema, const MemTable& memtable,
                         std::size_t first, std::size_t end) {
  CB_ASSIGN(const auto writer, runs.NewRun(schema));
  std::vector<format::Value> row(schema.columns.size());
  for (const MemTable::Entry* entry : memtable.Sorted(first, end)) {
    if (entry->key() == writer->last_key()) continue;
    CB_TRY(format::ReadRow(entry->row(), schema, row));
    CB_TRY(writer->Add(entry->key(), row, format::IsTombstone(entry->row())));
  }
  return writer->Finish();
}

// Returns the layers that replace each prefix of the memtable. Prefixes share runs as in a Fenwick
// tree, so with n prefixes an entry is written, and a prefix has runs, at most log2(n) + 1 times.
Result<std::map<std::size_t, Layers>> WritePrefixes(RunStore& runs, const PinnedMemTable& pinned) {
  std::map<std::size_t, Layers> written{{0, Layers()}};
  std::vector<std::size_t> ends{0};
  for (const auto& [end, schema] : pinned.prefixes) {
    if (end == 0) continue;
    const std::size_t first = ends[ends.size() & (ends.size() - 1)];
    Layers layers = written[first];
    if (pinned.readable) {
      CB_ASSIGN(Run run, WriteEntries(runs, *schema, *pinned.memtable, first, end));
      layers.push_back({.run = std::make_shared<const Run>(std::move(run))});
    }
    written[end] = std::move(layers);
    ends.push_back(end);
  }
  return written;
}

// Returns a snapshot with the written layers in place of the memtable, or null if it has no prefix
// that was written. It lacks a table that is not readable, so that no mistake can read that table.
Snapshot WithoutMemTable(const Catalog& snapshot, const PinnedMemTable& pinned,
                         const std::map<std::size_t, Layers>& written) {
  const Table* old = snapshot.Find(pinned.table);
  for (std::size_t index = 0; old != nullptr && index < old->indexes.size(); ++index) {
    const Layers& layers = old->indexes[index];
    const auto found = std::ranges::find(layers, pinned.memtable, &Layer::memtable);
    if (found == layers.end() || !written.contains(found->memtable_entries)) continue;
    auto equal = std::make_shared<Catalog>(snapshot);
    equal->memory_bytes -= found->memory_bytes;
    if (!pinned.readable) {
      equal->tables.Erase(pinned.table);
      return equal;
    }
    const Layers& runs = written.at(found->memtable_entries);
    auto table = std::make_shared<Table>(*old);
    Layers& edited = table->indexes[index];
    edited.insert(edited.erase(edited.begin() + (found - layers.begin())), runs.begin(),
                  runs.end());
    equal->tables.Set(pinned.table, std::move(table));
    return equal;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<SnapshotSlot> OpenSnapshots::NewSlot() {
  auto slot = std::make_shared<SnapshotSlot>();
  const std::scoped_lock lock(mutex_);
  if (slots_.size() >= prune_at_) {
    std::erase_if(slots_, [](const auto& other) { return other.expired(); });
    prune_at_ = 2 * slots_.size() + 16;
  }
  slots_.push_back(slot);
  return slot;
}

std::vector<std::shared_ptr<SnapshotSlot>> OpenSnapshots::Slots() {
  std::vector<std::shared_ptr<SnapshotSlot>> slots;
  const std::scoped_lock lock(mutex_);
  for (const auto& weak : slots_) {
    if (auto slot = weak.lock()) slots.push_back(std::move(slot));
  }
  return slots;
}

Status OpenSnapshots::Unpin() {
  const Snapshot newest = journal_.Current();
  // Memory grows past the limits only if the newest state gets new memtables, which have new ids.
  if (newest->next_layer_id == checked_layer_id_) return {};
  const auto slots = Slots();
  std::vector<PinnedMemTable> all_pinned = FindPinned(slots, *newest);
  std::uint64_t bytes = 0;
  for (const PinnedMemTable& pinned : all_pinned) bytes += pinned.memtable->MemoryBytes();
  for (PinnedMemTable& pinned : all_pinned) {
    if (bytes <= runs_.settings().memtable_bytes) break;
    CB_ASSIGN(const auto written, WritePrefixes(runs_, pinned));
    for (const auto& slot : slots) {
      const Snapshot snapshot = slot->Get();
      if (!snapshot) continue;
      if (const Snapshot equal = WithoutMemTable(*snapshot, pinned, written))
        slot->Exchange(snapshot, equal);
    }
    bytes -= std::exchange(pinned.memtable, nullptr)->MemoryBytes();
  }
  checked_layer_id_ = newest->next_layer_id;
  return {};
}

}  // namespace coldbase::db
