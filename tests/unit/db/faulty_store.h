// One server's way to a store, which fails when it is told to.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "store/store.h"

namespace coldbase::db {

enum class SwapFault : std::uint8_t {
  kNone,
  kReplyLost,  // The swap is applied.
  kDelayed,    // The swap waits in Faults::land.
};

struct Faults {
  std::atomic<bool> down = false;
  std::atomic<bool> puts_fail = false;  // After storing half of the blocks.
  std::atomic<bool> full = false;       // As at a quota: only reads and deletes work.
  store::Store* stale = nullptr;        // Answers the reads of slots, in place of the real store.
  // The rest concerns the swaps of entries and of the root, and not those of leases.
  std::atomic<SwapFault> next_swap = SwapFault::kNone;
  bool down_after_swap_fault = false;
  // Delivers the delayed swap, and says whether its condition held.
  std::function<Result<bool>()> land;
  // Runs once, before the next swap.
  std::function<void()> before_swap;

  // The next swap goes unanswered, and so does everything after it.
  void CutAtNextSwap(SwapFault fault) {
    next_swap = fault;
    down_after_swap_fault = true;
  }
};

class FaultyStore final : public store::Store {
 public:
  FaultyStore(store::Store& real, Faults& faults) : real_(real), faults_(faults) {}

  std::string Describe() const override { return real_.Describe(); }

  Status Prepare(Deadline deadline) override {
    CB_TRY(Reach());
    return real_.Prepare(deadline);
  }

  Status PutBlocks(std::span<const store::Block> blocks, Deadline deadline) override {
    CB_TRY(Reach());
    if (faults_.full) return Full();
    if (!faults_.puts_fail) return real_.PutBlocks(blocks, deadline);
    CB_TRY(real_.PutBlocks(blocks.first((blocks.size() + 1) / 2), deadline));
    return Unanswered();
  }

  Result<std::vector<std::optional<std::string>>> GetBlocks(std::span<const std::string> keys,
                                                            Deadline deadline) override {
    CB_TRY(Reach());
    return real_.GetBlocks(keys, deadline);
  }

  Result<std::vector<std::string>> ListBlocks(std::string_view start, std::size_t limit,
                                              Deadline deadline) override {
    CB_TRY(Reach());
    return real_.ListBlocks(start, limit, deadline);
  }

  Status DeleteBlocks(std::span<const std::string> keys, Deadline deadline) override {
    CB_TRY(Reach());
    return real_.DeleteBlocks(keys, deadline);
  }

  Result<std::vector<std::optional<store::Slot>>> ReadSlots(std::span<const std::string> names,
                                                            Deadline deadline) override {
    CB_TRY(Reach());
    return Readable().ReadSlots(names, deadline);
  }

  Result<std::vector<std::string>> ReadTags(std::span<const std::string> names,
                                            Deadline deadline) override {
    CB_TRY(Reach());
    return Readable().ReadTags(names, deadline);
  }

  Result<bool> SwapSlot(std::string_view name, std::string_view expected_tag,
                        const store::Slot& slot, Deadline deadline) override {
    CB_TRY(Reach());
    if (faults_.full) return Full();
    if (name.starts_with("lease")) return real_.SwapSlot(name, expected_tag, slot, deadline);
    if (faults_.before_swap) std::exchange(faults_.before_swap, nullptr)();
    const auto swap = [&real = real_, name = std::string(name), tag = std::string(expected_tag),
                       slot, deadline] { return real.SwapSlot(name, tag, slot, deadline); };
    const SwapFault fault = faults_.next_swap.exchange(SwapFault::kNone);
    if (fault == SwapFault::kNone) return swap();
    if (fault == SwapFault::kReplyLost) {
      CB_TRY(swap());
    } else {
      faults_.land = swap;
    }
    faults_.down = std::exchange(faults_.down_after_swap_fault, false);
    return Unanswered();
  }

 private:
  store::Store& Readable() const { return faults_.stale != nullptr ? *faults_.stale : real_; }
  Status Reach() const {
    return faults_.down ? Status(Fail(ErrorCode::kUnreachable, "the store is down")) : Status();
  }
  static Failure Full() { return Fail(ErrorCode::kRefused, "the store is full"); }
  static Failure Unanswered() { return Fail(ErrorCode::kUnknownOutcome, "no answer"); }

  store::Store& real_;
  Faults& faults_;
};

}  // namespace coldbase::db
