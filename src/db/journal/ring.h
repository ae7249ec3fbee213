#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "db/catalog/operation.h"
#include "db/journal/root.h"
#include "store/store.h"

namespace coldbase::db {

// The journal's slots in the store. Entries are numbered from 1. With R slots, entry n is in slot
// n mod R until entry n + R overwrites it, so a reader that falls R entries behind must start again
// from the checkpoint. Thread-safe.
class Ring {
 public:
  static constexpr std::uint64_t kEntriesPerRead = 64;

  struct Batch {
    std::vector<JournalEntry> entries;  // Empty if any of them has been overwritten or discarded.
    std::size_t bytes = 0;
  };
  struct Sealed {
    std::uint64_t number = 0;
    store::Slot slot;
  };
  enum class Outcome : std::uint8_t {
    kWritten,
    kLostRace,     // Another writer's entry has this number.
    kOverwritten,  // The entry of this number is gone, so nobody can tell whose it was.
  };

  Ring(store::Store& store, const Root& root)
      : store_(store), store_id_(root.store_id), slots_(root.ring_slots) {}

  std::uint64_t store_id() const { return store_id_; }
  std::uint64_t slots() const { return slots_; }

  // Returns the number of the last entry, given that entry `known` exists. No later entry had been
  // acknowledged when the call began. Returns nullopt if an entry after `known` has been
  // overwritten. It takes one request when nothing is new.
  Result<std::optional<std::uint64_t>> FindLast(std::uint64_t known, Deadline deadline) const;
  // As FindLast, but reads the tag of every slot. FindLast stops at the first gap, so it would take
  // a slot that the store has lost for the end of the journal.
  Result<std::optional<std::uint64_t>> FindLastCheckingAllSlots(std::uint64_t known,
                                                                Deadline deadline) const;

  // Reads up to kEntriesPerRead entries, from `first` and at most to `last`, which must exist.
  Result<Batch> Read(std::uint64_t first, std::uint64_t last, Deadline deadline) const;
  // As Read, without decoding the entries.
  Result<std::vector<store::Slot>> ReadSlots(std::uint64_t first, std::uint64_t last,
                                             Deadline deadline) const;

  Sealed Seal(const JournalEntry& entry) const;
  // A checkpoint must cover the entry that this write overwrites. `sent_before` says that an
  // earlier call for the same entry had an unknown outcome. kOverwritten and kUnknownOutcome leave
  // it open whether the entry was written. After kLostRace or any other error it was not, and never
  // will be.
  Result<Outcome> Write(const Sealed& entry, bool sent_before, Deadline deadline) const;

  // Returns those entries from `first` to `last` that are still in their slots, and whose bodies
  // are longer than `bytes`.
  Result<std::vector<Sealed>> ReadLarge(std::uint64_t first, std::uint64_t last, std::size_t bytes,
                                        Deadline deadline) const;
  // Replaces the entry's body by its checksum, unless the slot has a later entry. A checkpoint must
  // cover the entry. Readers then treat it as overwritten.
  Status Discard(const Sealed& entry, Deadline deadline) const;

 private:
  // What a slot holds, compared with the entry that the caller expects there.
  enum class Content : std::uint8_t { kNotYet, kEntry, kLater };

  std::string SlotName(std::uint64_t number) const;
  std::vector<std::string> SlotNames(std::uint64_t first, std::uint64_t count) const;
  Result<Content> Classify(std::uint64_t number, const std::string& tag) const;
  Result<std::vector<Content>> ClassifySlots(std::uint64_t first, std::uint64_t count,
                                             Deadline deadline) const;
  Result<Outcome> ReadOutcome(const Sealed& entry, Deadline deadline) const;
  std::string Describe(std::uint64_t number) const;
  Failure MissingEntry(std::uint64_t number) const;

  store::Store& store_;
  const std::uint64_t store_id_;
  const std::uint64_t slots_;
};

}  // namespace coldbase::db
