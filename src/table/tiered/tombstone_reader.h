// Tells one statement which cold rows are hidden by tombstones.
//
// A statement with a snapshot simply reads the side table. A statement that reads the latest rows
// cannot: a locking read of a tombstone that does not exist would lock a gap, and two writers of
// neighbouring rows would then deadlock. It has locked the cold row already, so it looks through
// private transactions, which take no locks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "table/tiered/tier.h"

namespace coldbase::table {

class TombstoneReader {
 public:
  enum class Mode : std::uint8_t { kSnapshot, kLatestCommitted, kUncommitted };

  TombstoneReader(Tier& tier, TierHost& host, std::uint64_t set, Mode mode);

  Result<bool> Hides(const std::string& primary_key);
  // Takes a shared lock, in the client's transaction, on the tombstone that another client has
  // committed for this key, if there is one.
  Status LockCommitted(const std::string& primary_key);
  // May return true although there is none.
  Result<bool> MayHideAny();
  // For Mode::kSnapshot. Returns all hidden keys in order, or null if there are too many to hold.
  Result<const std::vector<std::string>*> SortedKeys();
  // Says that this statement has written a tombstone, and counted it.
  void NoteOwn(const std::string& primary_key);

 private:
  using Isolation = PrivateTransaction::Isolation;

  Result<SideRows> PrivateRows(Isolation isolation);
  Status TryToList();
  Result<bool> Probe(const std::string& primary_key);

  Tier& tier_;
  TierHost& host_;
  const std::uint64_t set_;
  const Mode mode_;
  std::unique_ptr<PrivateTransaction> committed_;
  std::unique_ptr<PrivateTransaction> uncommitted_;

  // A probe for each row of a scan would be slow, and so would a long list for one lookup. So the
  // statement tries to list all tombstones whenever its probes have cost about as much.
  std::size_t probes_ = 0;
  std::size_t next_listing_;
  std::optional<std::unordered_set<std::string>> listed_;
  std::uint64_t written_when_listed_ = 0;
  std::optional<std::vector<std::string>> sorted_;
  bool too_many_to_sort_ = false;
};

}  // namespace coldbase::table
