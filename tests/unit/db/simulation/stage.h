#pragma once

#include <cstdint>
#include <string>

#include "db/memory_store.h"
#include "db/simulation/scheduler.h"
#include "db/simulation/situations.h"

namespace coldbase::db::simulation {

inline constexpr std::chrono::milliseconds kTimeout(100);
inline constexpr std::chrono::milliseconds kLease(400);
inline constexpr std::chrono::milliseconds kIdentityLease(160);
// Of pauses, outages, delays and errors of the clock.
inline constexpr Time kMaxFault = 4 * kLease;

// What all parts of one simulation share. Seeds differ in their odds, so that some have much of
// one fault and none of another.
struct Stage {
  Stage(std::uint64_t seed, bool tracing)
      : dice(seed), scheduler(dice, dice.OneOf({0, 300, 30}), tracing) {}

  void Note(Situation situation) {
    ++column_total[situation.index];
    if (scheduler.tracing()) scheduler.Trace(std::string(kSituations[situation.index]));
  }

  Dice dice;
  Scheduler scheduler;
  Machine outside{"store"};
  MemoryStore store;
  ColumnTotal column_total{};

  // In the largest ring, a paused server wakes to the entries that it has missed.
  const std::uint64_t ring_slots = dice.OneOf({2, 3, 4, 8, 16, 128, 128});
  // The longest that a client rests. Short rests make commits meet.
  const Time pace = dice.OneOf<Time>({kLease / 40, kLease / 4, 2 * kLease, 2 * kLease});
  const std::uint64_t refusal_odds = dice.OneOf({0, 300, 50});
  const std::uint64_t silence_odds = dice.OneOf({0, 50, 20, 8});  // Of a write's going unanswered.
  const std::uint64_t stall_odds = dice.OneOf({0, 500, 100});  // Of a pause or a kill in a request.

  // False once the store has been put back in time, which the referee cannot follow.
  bool refereed = true;

  int actions_left = 100;
  // No new faults or work begin from then on.
  bool calm() const { return actions_left <= 0; }
};

}  // namespace coldbase::db::simulation
