#include "db/txn/unique_check.h"

#include <bit>

namespace coldbase::db {
namespace {

// Keys in random order cost a block fetch each once the index outgrows the cache, and a request
// each if there is a base table. After this many lookups, a load sorts its keys and checks them at
// its end.
constexpr std::uint64_t kLookupsBeforeDeferring = 10'000;
constexpr std::uint64_t kRequestsBeforeDeferring = 500;

}  // namespace

Result<UniqueCheck::CursorPtr> UniqueCheck::Find(const std::shared_ptr<const Table>& table,
                                                 std::uint32_t index, IndexWrites& own,
                                                 std::string_view unique_key, bool may_defer) {
  const auto in_gap = [&] {
    return index < gaps_.size() && gaps_[index].Covers(*table, unique_key);
  };
  Layers layers;
  if (!table->built) {
    for (const Layer& layer : table->indexes[index]) {
      if (layer.MayContain(unique_key)) layers.push_back(layer);
    }
  }
  bool needs_base_table = table->built && !in_gap();
  const bool may_be_own = own.MayContain(unique_key);
  if (!needs_base_table && layers.empty() && !may_be_own) return nullptr;
  if (may_be_own) CB_TRY(own.Flush());
  if (may_defer && (needs_base_table || !table->built)) {
    if (++lookups_ > (needs_base_table ? kRequestsBeforeDeferring : kLookupsBeforeDeferring)) {
      CB_TRY(own.Flush());
      own.BeginUnchecked();
      return nullptr;
    }
    // Searching for a gap is wasted unless the keys ascend, so it is done ever more rarely: only
    // when the count of lookups has at most two bits set.
    if (needs_base_table && lookups_ > 1 && std::popcount(lookups_) <= 2) {
      CB_TRY(FindGap(table, index, unique_key));
      needs_base_table = !in_gap();
    }
  }
  if (may_be_own) own.AppendLayers(layers);
  CursorPtr cursor;
  if (needs_base_table) {
    CB_ASSIGN(cursor, base_tables_.OpenIndex(*table, index, layers));
  } else {
    cursor = std::make_unique<IndexCursor>(reader_, table->SchemaOf(index), layers);
  }
  cursor->SetColumns({});
  CB_TRY(index == 0 ? cursor->Find(unique_key) : cursor->SeekWithin(unique_key, unique_key));
  return cursor->Valid() ? std::move(cursor) : nullptr;
}

Status UniqueCheck::FindGap(const std::shared_ptr<const Table>& table, std::uint32_t index,
                            std::string_view key) {
  CB_ASSIGN(const auto base, base_tables_.Open(*table));
  if (!base->seeks_cheaply()) return {};
  CB_ASSIGN(const CursorPtr committed, base_tables_.OpenIndex(*table, index, {}));
  committed->SetColumns({});
  CB_TRY(committed->Seek(key));
  gaps_.resize(table->indexes.size());
  gaps_[index] = {table, std::string(key), std::string(committed->Valid() ? committed->key() : "")};
  return {};
}

Result<UniqueCheck::CursorPtr> UniqueCheck::FindAmongUnchecked(const Table& table,
                                                               std::uint32_t index,
                                                               IndexWrites& own) {
  const IndexWrites::Unchecked split = own.SplitUnchecked();
  CB_ASSIGN(const CursorPtr existing, base_tables_.OpenIndex(table, index, split.earlier));
  existing->SetColumns({});
  auto inserted = std::make_unique<IndexCursor>(reader_, table.SchemaOf(index), split.inserted,
                                                Tombstones::kShow, Caching::kBypass);
  CB_TRY(inserted->Seek(split.repeated_key.value_or("")));
  if (split.repeated_key && inserted->Valid()) return inserted;

  const IndexDefinition& definition = table.definition->indexes[index];
  std::vector<std::uint32_t> key_columns;
  key_columns.reserve(definition.schema.key.size());
  for (const format::KeyPart& part : definition.schema.key) key_columns.push_back(part.column);
  std::vector<format::Value> entry(definition.schema.columns.size());
  std::string key;
  std::string previous;
  while (inserted->Valid()) {
    CB_TRY(inserted->Read(key_columns, entry));
    key.clear();
    if (definition.AppendUniqueKey(key, entry)) {
      if (key == previous || inserted->HasOlderVersion()) return inserted;
      // A seek within the key's prefix skips the runs that cannot hold the key. In a base table
      // each seek is a request, so one unbounded seek serves all keys up to the one that it finds.
      if (!table.built) {
        CB_TRY(existing->SeekWithin(key, key));
      } else if (previous.empty() || (existing->Valid() && existing->key() < key)) {
        CB_TRY(existing->Seek(key));
      }
      if (existing->Valid() && existing->key().starts_with(key)) return inserted;
      previous.swap(key);
    }
    CB_TRY(inserted->Next());
  }
  return nullptr;
}

}  // namespace coldbase::db
