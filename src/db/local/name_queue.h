#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "db/journal/journal.h"
#include "db/local/local_state.h"
#include "db/local/pending_ddl.h"

namespace coldbase::db {

// Renames and drops, written to the local file first and to the journal as soon as it answers.
//
// MariaDB cannot be told that a rename's outcome is unknown, and its crash recovery ignores a
// failed one and goes on to drop the original table. So a queued change is applied exactly
// once, in order, before any table is looked up by name. Only what other servers have done
// meanwhile can get it refused. Thread-safe.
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

  // As Lookup, for any part of the SQL table.
  TableId LookupAnyPart(const std::string& base) const;

  // Fills in the store unless it is set, and returns the token. No network. With `insist`, a disk
  // that refuses the change does not keep it from being applied.
  Result<std::uint64_t> Push(NameChange change, bool insist);
  // Why the change was left out when it was applied, if it was. It says so once.
  Status TakeRefusal(std::uint64_t token);

  // Gives up every queued change.
  Status Discard();
  // The tables that the queue drops for good. With `keep_none`, that first becomes all that it
  // drops.
  Result<std::vector<TableId>> FinalDrops(bool keep_none);

  bool pending() const { return pending_; }
  Status Apply(Deadline deadline);
  // The error of the last Apply, if it failed.
  std::optional<Error> held_up() const {
    const std::scoped_lock lock(mutex_);
    return held_up_;
  }

 private:
  std::pair<Snapshot, LocalState> Read() const;

  LocalFile& file_;
  Journal& journal_;
  std::atomic<bool> pending_;
  mutable std::mutex mutex_;
  std::optional<Error> held_up_;
  std::map<std::uint64_t, Error> refusals_;
};

}  // namespace coldbase::db
