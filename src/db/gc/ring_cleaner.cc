#include "db/gc/ring_cleaner.h"

#include <algorithm>
#include <chrono>

namespace coldbase::db {
namespace {

// An entry can have more than a megabyte, and the other background work waits meanwhile.
constexpr std::uint64_t kEntriesPerCleaning = 16;
constexpr std::uint64_t kMinCleaningDelayMs = 1'000;
// A server that starts from the checkpoint must fail its transactions that hold locks. So in a
// shared store the delay is at least this many times the length of a lease.
constexpr std::uint64_t kMinSharedCleaningLeases = 4;

}  // namespace

void RingCleaner::Mark() {
  marked_ = journal_.Current()->number;
  marked_at_ = Deadline::Clock::now();
}

Result<bool> RingCleaner::CleanSome() {
  const Settings& settings = runs_.settings();
  if (cleaned_ >= marked_) Mark();
  const std::chrono::milliseconds delay(std::max(
      settings.reclaim_delay_ms.load(), settings.shared
                                            ? kMinSharedCleaningLeases * settings.identity_lease_ms
                                            : kMinCleaningDelayMs));
  if (cleaned_ >= marked_ || Deadline::Clock::now() - marked_at_ < delay) return false;

  const Deadline deadline = settings.NewDeadline();
  CB_ASSIGN(const Root root, ReadRoot(runs_.store(), deadline));
  // On a busy server, later entries have taken the slots already.
  const std::uint64_t newest = journal_.Current()->number;
  cleaned_ = std::max(cleaned_, newest - std::min(newest, root.ring_slots));
  const std::uint64_t last = std::min({marked_, root.covered, cleaned_ + kEntriesPerCleaning});
  if (root.store_id != journal_.store_id() || last <= cleaned_) {
    Mark();
    return false;
  }
  const Ring ring(runs_.store(), root);
  CB_ASSIGN(const auto large,
            ring.ReadLarge(cleaned_ + 1, last, settings.kept_entry_bytes, deadline));
  if (!large.empty()) CB_TRY(ownership_.Confirm(deadline));
  for (const Ring::Sealed& entry : large) CB_TRY(ring.Discard(entry, settings.NewDeadline()));
  cleaned_ = last;
  return cleaned_ < marked_;
}

}  // namespace coldbase::db
