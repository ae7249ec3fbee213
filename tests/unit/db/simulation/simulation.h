// Several servers on one faulty store. A seed decides everything, the order of threads included.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "db/simulation/situations.h"

namespace coldbase::db::simulation {

struct Outcome {
  std::optional<std::string> failure;
  ColumnTotal column_total{};
  std::size_t digest = 0;  // Of what the store holds in the end.
};

// With `tracing`, prints what happens.
Outcome Simulate(std::uint64_t seed, bool tracing);

}  // namespace coldbase::db::simulation
