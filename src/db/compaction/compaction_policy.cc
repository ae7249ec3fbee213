#include "db/compaction/compaction_policy.h"

#include <algorithm>

namespace coldbase::db {
namespace {

constexpr std::size_t kLeastWidth = 4;
constexpr std::size_t kMostWidth = 16;  // Each run in a merge holds a block in memory.
constexpr std::size_t kTooManyRuns = 12;

std::uint64_t Entries(std::span<const Layer> layers) {
  std::uint64_t entries = 0;
  for (const Layer& layer : layers) entries += layer.entries();
  return entries;
}

// The newest group in which no run outweighs all of the newer ones together.
std::span<const Layer> OfLikeSize(std::span<const Layer> runs) {
  for (std::size_t end = runs.size(); end >= kLeastWidth; --end) {
    std::size_t start = end - 1;
    std::uint64_t entries = runs[start].entries();
    while (start > 0 && end - start < kMostWidth &&
           runs[start - 1].entries() <= entries + entries / 2) {
      entries += runs[--start].entries();
    }
    if (end - start >= kLeastWidth) return runs.subspan(start, end - start);
  }
  return {};
}

std::span<const Layer> Cheapest(std::span<const Layer> runs) {
  std::span<const Layer> best = runs.first(kLeastWidth);
  for (std::size_t start = 1; start + kLeastWidth <= runs.size(); ++start) {
    const auto window = runs.subspan(start, kLeastWidth);
    if (Entries(window) < Entries(best)) best = window;
  }
  return best;
}

}  // namespace

std::span<const Layer> PickCompaction(std::span<const Layer> layers, std::uint64_t rows) {
  // Memory tables soon become runs, and whatever lies above one can wait for that.
  const std::span<const Layer> runs(
      layers.begin(), std::ranges::find_if(layers, [](const Layer& layer) { return !layer.run; }));
  if (const auto alike = OfLikeSize(runs); !alike.empty()) return alike;
  if (runs.size() > kTooManyRuns) return Cheapest(runs);
  // Every index has one live entry a row. The rest are old versions and deletions.
  const bool mostly_waste = Entries(runs) > rows + rows / 2;
  if (mostly_waste && (runs.size() > 1 || runs.front().run->tombstones > 0)) return runs;
  return {};
}

}  // namespace coldbase::db
