#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "db/settings.h"

namespace coldbase::db {

// The memory of all transactions' write buffers. While they hold too much together, each must spill
// earlier. No transaction waits for another, since the other may be idle, so each may always hold a
// small part of Settings::write_buffer_bytes. Thread-safe.
class WriteBudget {
 public:
  // One transaction's part of the budget. For one thread at a time.
  class Share {
   public:
    Share(WriteBudget& budget, const Settings& settings) : budget_(budget), settings_(settings) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Set(0); }

    // Records how much the transaction holds. Small changes are left out, so that writing a row
    // seldom touches the counter that all threads share.
    void Set(std::size_t bytes) {
      const std::size_t change = std::max(bytes, bytes_) - std::min(bytes, bytes_);
      if (change == 0 || (bytes != 0 && change < settings_.write_buffer_bytes / kSteps)) return;
      budget_.bytes_ += bytes - bytes_;
      bytes_ = bytes;
    }

    // How much the transaction may hold now.
    std::size_t limit() const {
      const std::size_t full = settings_.write_buffer_bytes;
      const std::size_t total = kFullBuffers * full;
      const std::size_t others = budget_.bytes_ - bytes_;
      return std::clamp(total - std::min(total, others), full / kSmallestPart, full);
    }

   private:
    WriteBudget& budget_;
    const Settings& settings_;
    std::size_t bytes_ = 0;
  };

  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::size_t kFullBuffers = 4;
  static constexpr std::size_t kSmallestPart = 32;
  static constexpr std::size_t kSteps = 128;

  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace coldbase::db
