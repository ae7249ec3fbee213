// Gives the free memory in malloc's arenas back to the system.
//
// glibc has up to eight arenas for each core, and keeps freed memory in the arena of the thread
// that allocated it. Cached blocks, row locks and blocks under construction are allocated by the
// threads of all connections, so each idle connection would hold as much as it has ever needed.
//
// malloc_trim releases the free pages that lie below a live allocation. It leaves the free end of a
// thread's arena alone, and glibc itself lets that end grow to 64 MiB. So each thread that has
// grown its arena leaves a tiny allocation, a pin, at the arena's end, and a background thread
// calls malloc_trim. Neither changes malloc's settings, and neither has an effect on another
// allocator.
#pragma once

#include <cstdint>

#include "base/deadline.h"

namespace coldbase {

// Call this when the thread has finished some work and may go idle. It usually costs one system
// call, and does nothing while the process has no HeapTrimmer.
void PinEndOfHeap() noexcept;

// A process has at most one. For one thread at a time.
class HeapTrimmer {
 public:
  HeapTrimmer();
  HeapTrimmer(const HeapTrimmer&) = delete;
  HeapTrimmer& operator=(const HeapTrimmer&) = delete;
  ~HeapTrimmer();

  // Call this several times a second. `activity` is a number that changes whenever the caller does
  // work. The heap is trimmed when such work has grown the process, and once more after it ends.
  void Poll(std::uint64_t activity);

 private:
  std::uint64_t activity_ = 0;
  bool active_since_trim_ = false;
  std::uint64_t least_resident_bytes_ = 0;  // Since the last trim.
  Deadline quiet_at_{Deadline::Clock::now()};
  Deadline next_trim_{Deadline::Clock::now()};
};

}  // namespace coldbase
