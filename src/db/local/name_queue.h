#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "db/journal/journal.h"
#include "db/local/local_state.h"

namespace coldbase::db {

// Where a table goes whose name another must have. It is kept, because it may hold rows.
struct Displacement {
  Displacement(const std::string& taken, std::uint64_t unique);

  std::string name;
  std::string warning;
};

// Renames and drops, written to the local file first and to the journal as soon as it answers.
//
// MariaDB cannot be told that a rename's outcome is unknown, and its crash recovery ignores a
// failed one and goes on to drop the original table. So a queued change never fails: it is applied
// exactly once, in order, before any table is looked up by name. Thread-safe.
class NameQueue {
 public:
  NameQueue(LocalFile& file, Journal& journal)
      : file_(file), journal_(journal), pending_(!file.Get().name_changes.empty()) {}

  struct Found {
    Snapshot state;
    TableId table = 0;  // Zero if there is none, or the store has not answered yet.
  };
  // The table that will have this name once the queue has been applied. No network.
  Found Lookup(const std::string& name) const;

  // Fills in the token, and the store unless it is set. No network. With `insist`, a disk that
  // refuses the change does not keep it from being applied.
  Status Push(NameChange change, bool insist);

  bool pending() const { return pending_; }
  Status Apply(Deadline deadline);
  // The error of the last Apply, if it failed.
  std::optional<Error> held_up() const {
    const std::scoped_lock lock(mutex_);
    return held_up_;
  }

 private:
  LocalFile& file_;
  Journal& journal_;
  std::atomic<bool> pending_;
  mutable std::mutex mutex_;
  std::optional<Error> held_up_;
};

}  // namespace coldbase::db
