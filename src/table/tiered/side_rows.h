// The rows of the side table. They are stored: see docs/format.md.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "db/catalog/definition.h"
#include "table/tiered/services.h"

namespace coldbase::table {

// One state of a tiered table's cold part.
struct Generation {
  std::uint64_t id = 0;
  db::TableId table = 0;  // Zero if no row has ever been cold.
  // DDL starts a new epoch if it changes the cold part. A move does not.
  std::uint64_t epoch = 0;
  // These name sets of rows in the side table, which later generations go on using.
  std::uint64_t tombstone_set = 0;
  std::uint64_t filter_set = 0;
  std::uint64_t rows = 0;                   // Includes those that tombstones hide.
  std::array<std::uint64_t, 2> reserved{};  // Stored, and never read.
  std::uint64_t next_auto_increment = 0;    // Every value that has been cold is below this.
  // For each column of the primary index, the sum of its values' hashes, or zero once it has been
  // dropped. The columns that an instant ALTER has added have none.
  std::vector<std::uint64_t> checksums;

  // The first generation of a new epoch, which has no rows and shares nothing with another.
  static Generation Empty();

  static auto Fields(auto& self) {
    return std::tie(self.id, self.table, self.epoch, self.tombstone_set, self.filter_set, self.rows,
                    self.reserved[0], self.reserved[1], self.next_auto_increment, self.checksums);
  }
};

struct TierState {
  Generation current;
  // What an ALTER has prepared. It replaces `current` if, and only if, the table's definition no
  // longer has the version `replaced_version`.
  std::optional<Generation> pending;
  std::string replaced_version;
  bool dropped = false;

  static auto Fields(auto& self) {
    return std::tie(self.current, self.pending, self.replaced_version, self.dropped);
  }
};

// Hides the cold row that has a primary key, if there is one.
struct Tombstone {
  // The application's transactions and the mover have separate rows, so that the mover never has to
  // wait for a transaction.
  enum class Writer : char { kClient = 'c', kMover = 'm' };

  std::string key;
  Writer writer = Writer::kClient;

  bool operator==(const Tombstone&) const = default;
};

// Typed access to one tier's rows.
class SideRows {
 public:
  SideRows(SideTable& side, db::TierId tier) : side_(side), tier_(tier) {}

  Result<std::optional<TierState>> ReadState();
  Status WriteState(const TierState& state);

  // The summary and the filter's segments are bytes here. See summary.h and key_filter.h.
  Result<std::optional<std::string>> ReadSummary(std::uint64_t epoch);
  Status WriteSummary(std::uint64_t epoch, std::string_view summary);
  Status AddFilterSegment(std::uint64_t set, std::string_view segment);
  Status ReadFilterSegments(std::uint64_t set, const std::function<Status(std::string_view)>& use);

  Result<bool> Has(std::uint64_t set, const Tombstone& tombstone);
  // Of either writer.
  Result<bool> HasTombstone(std::uint64_t set, std::string_view key);
  Result<std::vector<Tombstone>> ListTombstones(std::uint64_t set, std::size_t limit);
  Result<std::uint64_t> CountTombstones(std::uint64_t set, std::uint64_t limit);
  // If a client's tombstone exists, it is changed, so that this transaction's snapshot shows it.
  Status WriteTombstone(std::uint64_t set, const Tombstone& tombstone);
  // Waits for the transaction that wrote it, and returns whether it is there afterwards.
  Result<bool> AwaitTombstone(std::uint64_t set, const Tombstone& tombstone);
  Status DeleteTombstone(std::uint64_t set, const Tombstone& tombstone);

  // Deletes a batch of the rows that `state` does not refer to, and returns whether there were any.
  // With no state, that is all of the tier's rows, and the state's own row last.
  Result<bool> DeleteUnused(const std::optional<TierState>& state);

 private:
  Status Put(std::uint64_t group, std::string_view name, std::string_view value);
  Result<std::vector<Tombstone>> ReadTombstones(const std::string& prefix, std::size_t limit);

  SideTable& side_;
  const db::TierId tier_;
};

Result<std::map<db::TierId, TierState>> ReadAllStates(SideTable& side);

// The rows that stand for transactions in lock waits. See cold_locks.h.
inline constexpr std::uint32_t kLockSlots = 8192;
Status CreateLockSlots(SideTable& side);
// Returns false if the mode skips locked rows, and the slot is locked.
Result<bool> LockSlot(SideTable& side, std::uint32_t slot, SideTable::Lock lock);

}  // namespace coldbase::table
