#include "db/compaction/compactor.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/compaction/compaction_policy.h"
#include "db/index/layer.h"

namespace coldbase::db {
namespace {

constexpr std::uint64_t kFlushBytes = std::uint64_t{16} << 20;
constexpr std::chrono::minutes kRetryPause(10);

struct Candidate {
  const Table* table = nullptr;
  std::uint32_t index = 0;
  std::span<const Layer> layers;
};

void ForEachIndex(const Catalog& catalog, const std::function<void(const Candidate&)>& visit) {
  catalog.tables.ForEach([&](TableId /*id*/, const auto& table) {
    for (std::uint32_t index = 0; index < table->indexes.size(); ++index) {
      visit({table.get(), index, table->indexes[index]});
    }
  });
}

// Prefers a memtable that is sealed, or whose tombstones cover most of what the runs hold.
// Otherwise picks the largest memtable, if it or the total is too large.
Candidate PickFlush(const Catalog& catalog, std::uint64_t limit_bytes) {
  Candidate urgent;
  Candidate largest;
  ForEachIndex(catalog, [&](const Candidate& whole) {
    std::uint64_t run_entries = 0;
    for (const Layer& layer : whole.layers) {
      if (layer.run) {
        run_entries += layer.run->entries;
        continue;
      }
      const Candidate choice{whole.table, whole.index, {&layer, 1}};
      const bool frees_space = run_entries > 2 * whole.table->rows + 1024;
      // A layer with a timestamp is about to be applied to its base table, which frees it anyway.
      if ((!layer.open || frees_space) && layer.timestamp == 0 && urgent.table == nullptr)
        urgent = choice;
      if (largest.table == nullptr || layer.memory_bytes > largest.layers[0].memory_bytes) {
        largest = choice;
      }
    }
  });
  if (urgent.table != nullptr || largest.table == nullptr) return urgent;
  const bool due =
      catalog.memory_bytes > limit_bytes / 2 || largest.layers[0].memory_bytes > kFlushBytes;
  return due ? largest : Candidate();
}

}  // namespace

Result<bool> Compactor::FlushOne() {
  const std::unique_lock lock(flush_mutex_, settings_.NewDeadline().when());
  if (!lock) {
    return Fail(ErrorCode::kUnreachable,
                fmt::format("{} is too slow to take the memory tables", runs_.store().Describe()));
  }
  CB_TRY(snapshots_.Unpin());
  Snapshot state = journal_.Current();
  const Candidate choice = PickFlush(*state, settings_.memtable_bytes);
  if (choice.table == nullptr) return false;
  const TableId id = choice.table->id;
  const std::uint64_t layer_id = choice.layers[0].id;
  if (choice.layers[0].open) {
    CB_ASSIGN(state, SealOpenMemTable(id, choice.index));
  }
  const Table* table = state->Find(id);
  if (table == nullptr || choice.index >= table->indexes.size()) return true;
  const auto layers = FindLayers(table->indexes[choice.index], {&layer_id, 1});
  if (!layers.empty()) CB_TRY(MergeAndReplace(*table, choice.index, layers, nullptr));
  ++flushes_;
  return true;
}

Status Compactor::MakeRoom() {
  while (journal_.Current()->memory_bytes > settings_.memtable_bytes) {
    CB_TRY(FlushOne());
  }
  return {};
}

Result<bool> Compactor::CompactOne(const Interrupted& interrupted) {
  Candidate choice;
  Table table;  // A copy, so that a long compaction does not pin other tables' obsolete runs.
  {
    const Snapshot state = journal_.Current();
    const std::scoped_lock lock(retry_mutex_);
    std::erase_if(retry_after_, [](const auto& item) { return item.second.Expired(); });
    std::size_t deepest = 0;
    ForEachIndex(*state, [&](const Candidate& whole) {
      if (whole.table->built || whole.table->tier != 0 || whole.layers.size() <= deepest ||
          retry_after_.contains({whole.table->id, whole.index}) ||
          PickCompaction(whole.layers, whole.table->rows).empty()) {
        return;
      }
      deepest = whole.layers.size();
      choice = whole;
    });
    if (choice.table == nullptr) return false;
    table = *choice.table;
  }
  const auto replaced = MergeAndReplace(
      table, choice.index, PickCompaction(table.indexes[choice.index], table.rows), interrupted);
  if (replaced) {
    ++compactions_;
    return true;
  }
  if (!replaced.Is(ErrorCode::kUnreachable)) {
    const std::scoped_lock lock(retry_mutex_);
    retry_after_.insert_or_assign({table.id, choice.index}, Deadline::After(kRetryPause));
  }
  return WithContext(fmt::format("cannot merge the runs of {}", table.name), replaced.error());
}

Status Compactor::FlushTable(const TableRef& ref) {
  for (std::uint32_t index = 0;; ++index) {
    CB_ASSIGN(const Snapshot state, SealOpenMemTable(ref.id, index));
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    if (index == table->indexes.size()) return {};
    for (const Layer& layer : table->indexes[index]) {
      if (!layer.run && !layer.open) CB_TRY(MergeAndReplace(*table, index, {&layer, 1}, nullptr));
    }
  }
}

Status Compactor::CompactAll(const TableRef& ref, const Interrupted& interrupted) {
  for (std::uint32_t index = 0;;) {
    CB_ASSIGN(const Snapshot state, SealOpenMemTable(ref.id, index));
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    if (index == table->indexes.size()) return {};
    std::span<const Layer> layers = table->indexes[index];
    if (!layers.empty() && layers.back().open) layers = layers.first(layers.size() - 1);
    bool done =
        layers.empty() || (layers.size() == 1 && layers[0].run && layers[0].run->tombstones == 0 &&
                           !table->SchemaOf(index)->HasDroppedColumns());
    if (!done) {
      CB_ASSIGN(done, MergeAndReplace(*table, index, layers, interrupted));
      ++compactions_;
    }
    if (done) ++index;
  }
}

Status Compactor::CompactWhileDue(const TableRef& ref, const Interrupted& interrupted) {
  for (std::uint32_t index = 0;;) {
    const Snapshot state = journal_.Current();
    CB_ASSIGN(const Table* table, state->Resolve(ref));
    if (index == table->indexes.size()) return {};
    const std::span<const Layer> due = PickCompaction(table->indexes[index], table->rows);
    if (due.empty()) {
      ++index;
      continue;
    }
    CB_TRY(MergeAndReplace(*table, index, due, interrupted));
    ++compactions_;
  }
}

Result<Snapshot> Compactor::SealOpenMemTable(TableId id, std::uint32_t index) {
  const auto seal = [&](const Catalog& catalog) -> Result<Operations> {
    const Table* table = catalog.Find(id);
    if (table == nullptr || index >= table->indexes.size() || table->indexes[index].empty() ||
        !table->indexes[index].back().open) {
      return Operations();
    }
    return Operations{SealMemTable{id, index}};
  };
  return journal_.SubmitHarmless({seal}, settings_.NewDeadline());
}

Result<bool> Compactor::MergeAndReplace(const Table& table, std::uint32_t index,
                                        std::span<const Layer> layers,
                                        const Interrupted& interrupted) {
  ReplaceLayers replace{table.id, index};
  for (const Layer& layer : layers) replace.layers.push_back(layer.id);
  const auto still_there = [&](const Catalog& catalog) {
    const Table* now = catalog.Find(table.id);
    return now != nullptr && now->defined_at == table.defined_at &&
           !FindLayers(now->indexes[index], replace.layers).empty();
  };
  bool superseded = false;
  std::uint64_t seen = 0;
  const auto poll = [&](IndexCursor& /*cursor*/) -> Status {
    if (++seen % kEntriesPerPoll != 0) return {};
    superseded = !still_there(*journal_.Current());
    if (!superseded && !(interrupted && interrupted())) return {};
    return InterruptedError();
  };
  // A tombstone can be dropped once no older layer and no base table lies below it.
  const bool oldest = !table.built && layers.data() == table.indexes[index].data();
  auto merged = runs_.Merge(table.SchemaOf(index), layers,
                            oldest ? Tombstones::kSkip : Tombstones::kShow, poll);
  if (superseded || merged.Is(ErrorCode::kSnapshotTooOld)) return false;
  if (!merged) return Fail(merged.error());
  replace.run = std::move(*merged);

  const auto publish = [&](const Catalog& catalog) -> Result<Operations> {
    superseded = !still_there(catalog) || (replace.run && !catalog.IsReserved(replace.run->id));
    return superseded ? Operations() : Operations{replace};
  };
  CB_TRY(journal_.SubmitHarmless({publish}, settings_.NewDeadline()));
  if (superseded) return false;
  for (const Layer& layer : layers) {
    if (layer.run) runs_.reader().cache().EvictRun(layer.run->id);
  }
  return true;
}

}  // namespace coldbase::db
