// The ring keeps an entry until a later one takes its slot, although nobody needs the entry once a
// checkpoint covers it. After a burst of large commits, that can be a gigabyte of dead rows. So the
// bodies of large entries are discarded:
//
// 1. An entry stays whole for the reclaim delay. Other servers have replayed it by then. One that
//    has not finds the body gone, and starts from the checkpoint as if the ring had overtaken it.
// 2. The cleaner reads the root, and goes no further than its checkpoint covers. A checkpoint never
//    moves back, so an outdated answer does no harm. The cleaner also confirms its lease, since
//    the store may have been put back to an older copy.
// 3. Ring::Discard replaces the body, on the condition that the slot still has the entry's tag. The
//    tag stays, so the order of the journal and the conditions of later writes are unchanged.
//
// A crash leaves a body whole or discarded. After a start, the whole ring is checked once.
#pragma once

#include <cstdint>

#include "db/identity/ownership.h"
#include "db/journal/run_store.h"

namespace coldbase::db {

// For one thread at a time.
class RingCleaner {
 public:
  RingCleaner(Journal& journal, RunStore& runs, Ownership& ownership)
      : journal_(journal), runs_(runs), ownership_(ownership) {}

  // Checks a few entries if any are due, and returns whether more are. Otherwise it does not use
  // the network.
  Result<bool> CleanSome();

 private:
  // Notes that the entries until now become due after the delay.
  void Mark();

  Journal& journal_;
  RunStore& runs_;
  Ownership& ownership_;
  std::uint64_t cleaned_ = 0;  // The last entry that has been checked.
  std::uint64_t marked_ = 0;   // The last entry that existed at `marked_at_`.
  Deadline::Clock::time_point marked_at_;
};

}  // namespace coldbase::db
