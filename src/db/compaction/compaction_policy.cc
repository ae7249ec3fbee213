#include "db/compaction/compaction_policy.h"

#include <algorithm>

namespace coldbase::db {
namespace {

constexpr std::size_t kMinWidth = 4;
constexpr std::size_t kMaxWidth = 16;  // Each run in a merge holds a block in memory.
constexpr std::size_t kTooManyRuns = 12;

std::uint64_t CountEntries(std::span<const Layer> layers) {
  std::uint64_t entries = 0;
  for (const Layer& layer : layers) entries += layer.entries();
  return entries;
}

// Returns the newest group in which no run has over 1.5 times the entries of the group's newer runs
// together.
std::span<const Layer> PickSimilarSizes(std::span<const Layer> runs) {
  for (std::size_t end = runs.size(); end >= kMinWidth; --end) {
    std::size_t start = end - 1;
    std::uint64_t entries = runs[start].entries();
    while (start > 0 && end - start < kMaxWidth &&
           runs[start - 1].entries() <= entries + entries / 2) {
      entries += runs[--start].entries();
    }
    if (end - start >= kMinWidth) return runs.subspan(start, end - start);
  }
  return {};
}

std::span<const Layer> PickCheapest(std::span<const Layer> runs) {
  std::span<const Layer> best = runs.first(kMinWidth);
  for (std::size_t start = 1; start + kMinWidth <= runs.size(); ++start) {
    const auto window = runs.subspan(start, kMinWidth);
    if (CountEntries(window) < CountEntries(best)) best = window;
  }
  return best;
}

}  // namespace

std::span<const Layer> PickCompaction(std::span<const Layer> layers, std::uint64_t rows) {
  // Consider only the runs below the oldest memtable. It will soon be flushed, and the layers above
  // it can wait until then.
  const std::span<const Layer> runs(
      layers.begin(), std::ranges::find_if(layers, [](const Layer& layer) { return !layer.run; }));
  if (const auto similar = PickSimilarSizes(runs); !similar.empty()) return similar;
  if (runs.size() > kTooManyRuns) return PickCheapest(runs);
  // Every index has one live entry for each row. The other entries are old versions and tombstones.
  const bool mostly_waste = CountEntries(runs) > rows + rows / 2;
  if (mostly_waste && (runs.size() > 1 || runs.front().run->tombstones > 0)) return runs;
  return {};
}

}  // namespace coldbase::db
