#include "db/index/statistics.h"

#include <algorithm>

#include "db/run/run_cursor.h"
#include "format/key.h"

namespace coldbase::db {
namespace {

// Statistics for a memtable come from this many of its newest entries.
constexpr std::size_t kSampleEntries = 2048;

// Counts the distinct key prefixes of the sample into `distinct`, and returns its distinct keys.
std::uint64_t SampleDistinct(const format::Schema& schema, const Layer& layer,
                             std::vector<std::uint64_t>& distinct) {
  const std::size_t sample = std::min(layer.memtable_entries, kSampleEntries);
  std::string_view previous;
  for (const auto* entry :
       layer.memtable->Sorted(layer.memtable_entries - sample, layer.memtable_entries)) {
    const std::size_t common =
        previous.empty() ? 0 : format::CommonKeyParts(schema, previous, entry->key());
    for (std::size_t part = common; part < distinct.size(); ++part) ++distinct[part];
    previous = entry->key();
  }
  return distinct.back();
}

}  // namespace

Result<std::uint64_t> EstimateRange(BlockReader& reader, const format::Schema& schema,
                                    std::span<const Layer> layers, std::string_view low,
                                    std::string_view high) {
  if (!high.empty() && high <= low) return 0;
  std::uint64_t total = 0;
  for (const Layer& layer : layers) {
    if (!layer.run) {
      total += layer.memtable->Estimate(layer.memtable_entries, low, high);
      continue;
    }
    RunCursor cursor(reader, schema, layer.run, Caching::kUse);
    cursor.SetColumns({});
    CB_ASSIGN(const std::uint64_t before, cursor.Rank(low));
    std::uint64_t through = layer.run->entries;
    if (!high.empty()) {
      CB_ASSIGN(through, cursor.Rank(high));
    }
    total += through - before;
  }
  return total;
}

std::vector<double> EntriesPerKey(const format::Schema& schema, std::span<const Layer> layers) {
  std::vector<double> per_key(schema.key.size(), 1);
  if (layers.empty()) return per_key;
  // The largest layer is taken as representative of the index.
  const Layer& largest = *std::ranges::max_element(layers, {}, &Layer::entries);
  std::vector<std::uint64_t> distinct(schema.key.size());
  std::uint64_t entries = largest.entries();
  if (largest.run) {
    distinct = largest.run->distinct;
  } else {
    entries = SampleDistinct(schema, largest, distinct);
  }
  for (std::size_t part = 0; part < std::min(per_key.size(), distinct.size()); ++part) {
    if (distinct[part] == 0) continue;
    per_key[part] = static_cast<double>(entries) / static_cast<double>(distinct[part]);
  }
  return per_key;
}

std::uint64_t StoredBytes(std::span<const Layer> layers) {
  std::uint64_t bytes = 0;
  for (const Layer& layer : layers) {
    bytes += layer.run ? layer.run->stored_bytes : layer.memory_bytes;
  }
  return bytes;
}

}  // namespace coldbase::db
