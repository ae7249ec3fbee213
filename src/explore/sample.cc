#include "explore/sample.h"

#include <algorithm>
#include <string>
#include <vector>

namespace coldbase::explore {
namespace {

constexpr std::size_t kMaxStretches = 64;

// Neighbouring regions, and how far they have been read.
struct Stretch {
  std::string from;
  std::string to;
  bool from_visited = false;
  bool finished = false;
};

std::vector<Stretch> Divide(const std::vector<hbase::Region>& regions, std::size_t most) {
  const std::size_t count = std::min(regions.size(), most);
  std::vector<Stretch> stretches;
  stretches.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    stretches.push_back({regions[i * regions.size() / count].start_key,
                         regions[(i + 1) * regions.size() / count - 1].end_key});
  }
  return stretches;
}

// Visits up to `share` further rows, and says how many.
Result<std::size_t> ReadOn(const Site& site, const hbase::TableName& table, Stretch& stretch,
                           std::size_t share, const std::function<void(const hbase::Row&)>& visit) {
  // One more to pass the row that was visited last, and one to learn whether any is left.
  hbase::Scanner scanner =
      site.client.OpenScanner(table, {.from = stretch.from, .to = stretch.to, .limit = share + 2});
  std::size_t visited = 0;
  while (!stretch.finished) {
    CB_ASSIGN(const std::vector<hbase::Row> rows, scanner.Next(site.Soon()));
    stretch.finished = rows.empty();
    for (const hbase::Row& row : rows) {
      if (stretch.from_visited && row.key == stretch.from) continue;
      if (visited == share) return visited;
      visit(row);
      ++visited;
      stretch.from = row.key;
      stretch.from_visited = true;
    }
  }
  return visited;
}

}  // namespace

Result<Sampled> Sample(const Site& site, const hbase::TableName& table, std::size_t wanted,
                       const std::function<void(const hbase::Row&)>& visit) {
  CB_ASSIGN(const auto regions, site.client.admin().ListRegions(table, site.Soon()));
  std::vector<Stretch> open = Divide(regions, std::clamp<std::size_t>(wanted, 1, kMaxStretches));
  std::size_t left = wanted;
  // What a short stretch leaves of its share goes to the others.
  while (left > 0 && !open.empty()) {
    for (std::size_t i = 0; i < open.size(); ++i) {
      const std::size_t sharers = open.size() - i;
      CB_ASSIGN(const std::size_t visited,
                ReadOn(site, table, open[i], (left + sharers - 1) / sharers, visit));
      left -= visited;
    }
    std::erase_if(open, [](const Stretch& stretch) { return stretch.finished; });
  }
  return Sampled{wanted - left, open.empty()};
}

}  // namespace coldbase::explore
