#include "base/heap_trimmer.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/guard.h"

namespace coldbase {
namespace {

constexpr std::uint64_t kGrowthBeforeTrim = std::uint64_t{32} << 20;
constexpr std::chrono::seconds kQuietBeforeTrim(1);
// A trim locks each arena in turn, so it may take only one part in this many of the time.
constexpr int kTimePerTrimTime = 50;

// A thread looks at the end of its arena after this many page faults. The arena may also have moved
// on to a new heap, which only a search shows, so it searches after the second number in any case.
constexpr long kFaultsPerCheck = 128;
constexpr long kFaultsPerSearch = 16'384;
// An arena is a chain of heaps, each of which starts at a multiple of this size.
constexpr std::uintptr_t kHeapBytes = std::uintptr_t{64} << 20;
// glibc never maps an allocation of this size separately, and needs no padding for it.
constexpr std::size_t kPieceBytes = (std::size_t{120} << 10) - sizeof(std::size_t);
constexpr int kMaxPieces = 8192;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

struct Free {
  void operator()(void* start) const { std::free(start); }
};
using Allocation = std::unique_ptr<void, Free>;

struct Pins {
  std::atomic<bool> wanted = false;
  std::atomic<std::uint64_t> moves = 0;
  std::mutex mutex;
  std::map<std::uintptr_t, Allocation> by_heap;
};

// Never destroyed, because threads may still run while the process exits.
Pins& ThePins() {
  static Pins& pins = *new Pins();
  return pins;
}

std::uintptr_t PageBytes() { return static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE)); }
std::uintptr_t AddressOf(const void* start) { return reinterpret_cast<std::uintptr_t>(start); }

// glibc reserves a whole heap, and makes its pages readable only as the arena grows into them.
// Before Linux 5.14 the probe always fails, so pins do not reach the end there.
bool HeapGoesOnAfter(std::uintptr_t piece) {
  const std::uintptr_t page = (piece + kPieceBytes) / PageBytes() + 2;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is only probed.
  return ::madvise(reinterpret_cast<void*>(page * PageBytes()), 1, MADV_POPULATE_READ) == 0;
}

// Allocates pieces, without filling them, until one lies at the end of the arena. Returns that
// piece, or null if the allocator is not glibc's.
Allocation AllocateAtEndOfHeap() {
  void* passed = nullptr;  // A list, in which each piece starts with the address of the next.
  Allocation last;
  for (int pieces = 0; pieces < kMaxPieces && !last; ++pieces) {
    Allocation piece(std::malloc(kPieceBytes));
    if (!piece || (::malloc_usable_size(piece.get()) - kPieceBytes) % 16 != 0) break;
    if (HeapGoesOnAfter(AddressOf(piece.get()))) {
      *static_cast<void**>(piece.get()) = passed;
      passed = piece.release();
    } else {
      last = std::move(piece);
    }
  }
  while (passed != nullptr) std::free(std::exchange(passed, *static_cast<void**>(passed)));
  return last;
}

// Makes a pin of the piece, unless its heap has a pin just below. Otherwise the threads that share
// an arena would push its end further and further.
void KeepAsPin(Allocation piece) {
  const std::uintptr_t address = AddressOf(piece.get());
  Pins& pins = ThePins();
  const std::scoped_lock lock(pins.mutex);
  Allocation& pin = pins.by_heap[address / kHeapBytes];
  if (pin && address < AddressOf(pin.get()) + 2 * kPieceBytes) return;
  // glibc shrinks an allocation in place, which cannot fail.
  pin.reset(std::realloc(piece.release(), 1));
  ++pins.moves;
}

long ThreadPageFaults() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

// Returns zero if the system does not tell.
std::uint64_t ResidentBytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * PageBytes();
}

std::chrono::nanoseconds ThreadCpuTime() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void PinEndOfHeap() noexcept {
  thread_local long checked_at = 0;
  thread_local long searched_at = 0;
  thread_local std::uintptr_t last_piece = 0;
  if (!ThePins().wanted) return;
  const long faults = ThreadPageFaults();
  if (faults - checked_at < kFaultsPerCheck) return;
  checked_at = faults;
  if (last_piece != 0 && faults - searched_at < kFaultsPerSearch && !HeapGoesOnAfter(last_piece))
    return;
  Allocation piece = AllocateAtEndOfHeap();
  checked_at = searched_at = ThreadPageFaults();
  if (!piece) return;
  last_piece = AddressOf(piece.get());
  static_cast<void>(CatchExceptions([&]() -> Status {
    KeepAsPin(std::move(piece));
    return {};
  }));
}

HeapTrimmer::HeapTrimmer() { ThePins().wanted = !kSanitized; }

HeapTrimmer::~HeapTrimmer() {
  Pins& pins = ThePins();
  pins.wanted = false;
  const std::scoped_lock lock(pins.mutex);
  pins.by_heap.clear();
}

void HeapTrimmer::Poll(std::uint64_t activity) {
  activity += ThePins().moves;
  if (std::exchange(activity_, activity) != activity) {
    active_since_trim_ = true;
    quiet_at_ = Deadline::After(kQuietBeforeTrim);
  }
  if (!active_since_trim_ || !next_trim_.Expired()) return;
  const std::uint64_t resident_bytes = ResidentBytes();
  least_resident_bytes_ = std::min(least_resident_bytes_, resident_bytes);
  const bool quiet = quiet_at_.Expired();
  if (!quiet && resident_bytes < least_resident_bytes_ + kGrowthBeforeTrim) return;

  const std::chrono::nanoseconds started = ThreadCpuTime();
  ::malloc_trim(0);
  next_trim_ = Deadline::After(kTimePerTrimTime * (ThreadCpuTime() - started));
  least_resident_bytes_ = ResidentBytes();
  active_since_trim_ = !quiet;
}

}  // namespace coldbase
