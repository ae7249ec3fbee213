#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "db/catalog/operation.h"
#include "db/journal/root.h"
#include "store/store.h"

namespace coldbase::db {

// The journal's slots. Entry n, counted from 1, lives in slot n mod R until entry n + R takes its
// place. Thread-safe.
class Ring {
 public:
  struct Horizon {
    std::uint64_t last = 0;  // No entry after this one had been acknowledged when the look began.
    bool lapped = false;     // Entries were overwritten unread, and `last` means nothing.
  };
  struct Batch {
    std::vector<JournalEntry> entries;  // Empty if they have been lapped.
    std::size_t bytes = 0;
  };
  struct Sealed {
    std::uint64_t number = 0;
    store::Slot slot;
  };
  enum class Outcome : std::uint8_t { kWritten, kLost, kLapped };

  Ring(store::Store& store, const Root& root)
      : store_(store), store_id_(root.store_id), slots_(root.ring_slots) {}

  std::uint64_t store_id() const { return store_id_; }
  std::uint64_t slots() const { return slots_; }

  // Finds the end, given that entry `known` exists. One request when nothing is new.
  Result<Horizon> Look(std::uint64_t known, Deadline deadline) const;
  // As Look, and reads every tag: a lost slot would otherwise pass for the end of the journal.
  Result<Horizon> Survey(std::uint64_t known, Deadline deadline) const;

  // Entries from `first` on, and at most to `last`, which must have been written.
  Result<Batch> Read(std::uint64_t first, std::uint64_t last, Deadline deadline) const;

  Sealed Seal(const JournalEntry& entry) const;
  // A checkpoint must cover the entry that this one overwrites. `sent_before` says that an earlier
  // call for the same entry ended in doubt. kLapped and kUnknownOutcome leave it open whether the
  // entry was written; after kLost or any other error it was not, and never will be.
  Result<Outcome> Write(const Sealed& entry, bool sent_before, Deadline deadline) const;

 private:
  enum class Content : std::uint8_t { kNotYet, kEntry, kLater };

  std::string SlotName(std::uint64_t number) const;
  std::vector<std::string> SlotNames(std::uint64_t first, std::uint64_t count) const;
  Result<Content> Classify(std::uint64_t number, const std::string& tag) const;
  Result<std::vector<Content>> Inspect(std::uint64_t first, std::uint64_t count,
                                       Deadline deadline) const;
  Result<Outcome> ReadOutcome(const Sealed& entry, Deadline deadline) const;
  std::string Describe(std::uint64_t number) const;
  Failure Lost(std::uint64_t number) const;

  store::Store& store_;
  const std::uint64_t store_id_;
  const std::uint64_t slots_;
};

}  // namespace coldbase::db
