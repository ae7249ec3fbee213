// Reads the journal of a format-1 store, while servers may be writing to it. Nothing here writes.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "db/journal/root.h"
#include "db/settings.h"
#include "store/store.h"
#include "upgrade/format1/state.h"

namespace coldbase::upgrade::format1 {

struct Journal {
  db::Root root;
  State state;
  // Whether the journal ends with the barrier entry of an upgrade that has not finished. The
  // barrier changes nothing, and counts in `state.number`.
  bool has_barrier = false;
};

// Both return nullopt if the store is in a later format.
Result<std::optional<db::Root>> ReadRoot(store::Store& store, Deadline deadline);
Result<std::optional<Journal>> ReadJournal(store::Store& store, const db::Settings& settings);

// The servers that left a trace in the state, or in the entries that the ring still holds. Commands
// such as `coldbase store copy` do not count.
Result<std::set<std::uint64_t>> ListServers(store::Store& store, const db::Settings& settings,
                                            const Journal& journal);

}  // namespace coldbase::upgrade::format1
