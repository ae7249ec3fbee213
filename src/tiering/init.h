// `coldbase init`, which suggests a policy for the tables that a server has.
#pragma once

#include <string>
#include <vector>

#include "tiering/servers/servers.h"

namespace coldbase::tiering {

struct Suggestion {
  std::string name;
  std::string partitioning;
  std::string keep_hot;
  std::string ahead;
  bool tiered = false;
  std::string why_not_tiered;  // Set if the table cannot be tiered.
  std::string obstacle;        // Why the table cannot be rotated. If set, only `name` is valid.
};

// Returns a suggestion for each partitioned InnoDB table in these databases, or in all databases if
// the list is empty.
Result<std::vector<Suggestion>> SuggestPolicy(Servers& servers,
                                              const std::vector<std::string>& databases);

std::string WritePolicy(const std::vector<Suggestion>& suggestions);

}  // namespace coldbase::tiering
