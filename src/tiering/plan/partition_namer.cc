#include "tiering/plan/partition_namer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

// Patterns are derived from the last two names, because the very last may be irregular, such as
// that of an hour which a clock change repeated.
constexpr std::size_t kExamplesImitated = 2;

const char* UsualPattern(Span period) {
  if (period.unit == Unit::kHours) return "p%Y%m%d%H";
  if (period.unit == Unit::kDays) return "p%Y%m%d";
  return period.count % 12 == 0 ? "p%Y" : "p%Y%m";
}

}  // namespace

PartitionNamer::PartitionNamer(std::span<const Example> examples, Span period)
    : pattern_(UsualPattern(period)) {
  for (std::size_t back = 1; back <= std::min(examples.size(), kExamplesImitated); ++back) {
    const Example& model = examples[examples.size() - back];
    for (const Moment moment : {Moment::kStart, Moment::kEnd, Moment::kLastSecond}) {
      for (const NamePattern& pattern :
           NamePattern::Explaining(model.name, At(moment, model.start, model.end))) {
        const int explained = std::ranges::count_if(examples, [&](const Example& example) {
          return pattern.Format(At(moment, example.start, example.end)) == example.name;
        });
        if (explained <= explained_ || !pattern.TellsApart(period)) continue;
        explained_ = explained;
        pattern_ = pattern;
        moment_ = moment;
      }
    }
  }
  if (explained_ > 0 || examples.empty()) return;
  const std::string& last = examples.back().name;
  counter_prefix_ = last.substr(0, last.find_last_not_of("0123456789") + 1);
  counter_width_ = last.size() - counter_prefix_.size();
  if (counter_width_ < 6) counter_ = ParseInteger(last.substr(counter_prefix_.size()));
}

Time PartitionNamer::At(Moment moment, Time start, Time end) {
  return moment == Moment::kStart ? start : moment == Moment::kEnd ? end : end - 1;
}

std::string PartitionNamer::Next(Time start, Time end, std::set<std::string>& taken) {
  const std::string dated = pattern_.Format(At(moment_, start, end));
  for (int attempt = 1;; ++attempt) {
    std::string name = attempt == 1 ? dated : fmt::format("{}_{}", dated, attempt);
    if (counter_) name = fmt::format("{}{:0{}}", counter_prefix_, ++*counter_, counter_width_);
    if (taken.insert(Lower(name)).second) return name;
  }
}

}  // namespace coldbase::tiering
