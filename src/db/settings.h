#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/deadline.h"
#include "base/thread_pool.h"

namespace coldbase::db {

class OlderFormat;

// The atomic members may change while a database is open.
struct Settings {
  // For one request to the store, retries included.
  std::atomic<std::uint64_t> timeout_ms = 30'000;
  std::atomic<std::uint64_t> cache_bytes = 128 << 20;
  // About the decoded size of the pages of new blocks.
  std::atomic<std::uint64_t> page_bytes = 16 << 10;
  // What one transaction holds in memory before it writes runs.
  std::atomic<std::uint64_t> write_buffer_bytes = 64 << 20;
  // Committed changes that are not yet in runs, of all tables together.
  std::atomic<std::uint64_t> memtable_bytes = 64 << 20;
  // How long a replaced run stays for readers on other servers.
  std::atomic<std::uint64_t> reclaim_delay_ms = 300'000;
  // How long a dropped table can be brought back.
  std::atomic<std::uint64_t> drop_retention_ms = 0;
  // How long an orphan is kept. An orphan is a block that the journal does not mention.
  std::atomic<std::uint64_t> orphan_retention_ms = 604'800'000;

  // Whether several servers may write to the store. If not, only its owner may.
  bool shared = false;
  // The database creates no store, and runs no checkpoints, compaction or garbage collection. The
  // store itself must refuse any other write.
  bool read_only = false;
  // Set by the `coldbase` command, which may open any store. A store that it creates has no owner.
  bool command = false;
  // The store is in the data directory, so a copy of the server has a store of its own.
  bool private_store = false;
  // Whether the database starts threads for compaction, garbage collection and the lease.
  bool background = true;
  // For reading ahead, and for encoding and sending blocks. If null, the caller does that work.
  ThreadPool* pool = nullptr;
  // Gives the SQL server's @@server_id. May be null.
  std::uint32_t (*sql_server)() = nullptr;
  // Reads and upgrades stores of the previous format. If null, such a store is refused.
  const OlderFormat* older_format = nullptr;

  // The rest is changed by tests only.
  std::uint64_t ring_slots = 4096;         // Of a new store.
  std::size_t inline_bytes = 256 << 10;    // The most that a commit carries in its journal entry.
  std::size_t row_lock_bytes = 8 << 20;    // Past this, a transaction locks whole tables.
  std::size_t directory_entries = 256;     // The fan-out of a run's tree.
  std::size_t kept_entry_bytes = 2 << 10;  // A larger journal entry is discarded once it is dead.
  std::uint64_t reservation_lease_ms = 3'600'000;
  std::uint64_t identity_lease_ms = 8'000;
  std::uint64_t read_lease_ms = 1'000;  // One term. With zero, the server makes no claim.

  Deadline NewDeadline() const { return Deadline::After(std::chrono::milliseconds(timeout_ms)); }
};

}  // namespace coldbase::db
