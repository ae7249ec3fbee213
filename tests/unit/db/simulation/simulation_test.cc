// COLDBASE_SEEDS=N runs the first N seeds. COLDBASE_SEED=N runs that one, and prints its story.
#include "db/simulation/simulation.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

namespace coldbase::db::simulation {
namespace {

// Enough for every situation to occur.
constexpr std::uint64_t kUsualSeeds = 400;
constexpr int kMaxFailures = 10;

std::optional<std::uint64_t> NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : std::optional(std::stoull(text));
}

TEST(Simulation, KeepsEveryPromiseInEverySituation) {
  if (const auto seed = NumberIn("COLDBASE_SEED")) {
    EXPECT_EQ(Simulate(*seed, true).failure, std::nullopt);
    return;
  }
  const std::uint64_t seeds = NumberIn("COLDBASE_SEEDS").value_or(kUsualSeeds);
  ColumnTotal total{};
  int failures = 0;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Outcome outcome = Simulate(seed, false);
    std::ranges::transform(total, outcome.column_total, total.begin(), std::plus());
    if (!outcome.failure) continue;
    ADD_FAILURE() << "COLDBASE_SEED=" << seed << " fails " << *outcome.failure;
    ASSERT_LT(++failures, kMaxFailures);
  }
  for (std::size_t i = 0; i < total.size(); ++i) {
    fmt::print("{:>10}  {}\n", total[i], kSituations[i]);
    EXPECT_GT(total[i], 0U) << "never occurred: " << kSituations[i];
  }
}

TEST(Simulation, ReplaysASeedExactly) {
  std::size_t previous = 0;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Outcome first = Simulate(seed, false);
    const Outcome second = Simulate(seed, false);
    EXPECT_EQ(first.column_total, second.column_total) << seed;
    EXPECT_EQ(first.digest, second.digest) << seed;
    EXPECT_NE(first.digest, std::exchange(previous, first.digest)) << seed;
  }
}

}  // namespace
}  // namespace coldbase::db::simulation
