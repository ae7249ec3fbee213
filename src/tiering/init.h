#pragma once

#include <string>
#include <vector>

#include "tiering/site/site.h"

namespace coldbase::tiering {

struct Suggestion {
  std::string name;
  std::string partitioning;
  std::string keep_hot;
  std::string ahead;
  std::string obstacle;  // Why it cannot rotate. Then the spans are empty.
};

// For each partitioned InnoDB table in these databases, or in all.
Result<std::vector<Suggestion>> SuggestPolicy(Site& site,
                                              const std::vector<std::string>& databases);

std::string WritePolicy(const std::vector<Suggestion>& suggestions);

}  // namespace coldbase::tiering
