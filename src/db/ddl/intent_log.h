#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "db/journal/journal.h"
#include "db/local/local_state.h"

namespace coldbase::db {

// The DDL statements of this server that the journal does not show the end of yet, kept in the
// local state file. An intent that has been decided is "pending" until it is published. Pending
// intents are published in the order of their decisions, and repeating one changes nothing.
// Only Publish uses the network. Thread-safe.
class IntentLog {
 public:
  IntentLog(LocalFile& file, Journal& journal);

  // Adds the intent, or replaces its earlier record. After an error the log is as it was.
  Status Write(const DdlIntent& intent);
  // As Write, for a step that the SQL server cannot be told has failed. If the disk refuses the
  // record, the log has it in memory all the same.
  void WriteOrKeepInMemory(const DdlIntent& intent);
  // Gives up the intents for the store in use.
  Status Discard();

  bool Contains(DdlId id) const;
  // The intents that have not been decided, for any store.
  std::vector<DdlIntent> Undecided() const;
  // Whether a pending intent, which this catalog does not show yet, is about the name.
  bool HasPendingOn(const Catalog& catalog, const std::string& name) const;
  // The SQL table that will have the name once the pending intents are published.
  std::optional<SqlTable> FindAfterPending(const Catalog& catalog, const std::string& name) const;

  bool pending() const { return pending_; }
  Status Publish(Deadline deadline);
  // The error of the last Publish, if it failed.
  std::optional<Error> publish_error() const;
  // Returns the reason, once, if Publish has refused this drop.
  Status TakeRefusal(DdlId id);

  // The stored tables that pending drops remove for good. With `keep_none`, the pending drops are
  // first changed so that none of them can be restored.
  Result<std::vector<TableId>> FindFinalDrops(bool keep_none);
  // Rewrites the file without the intents that have been published. See Forget.
  Status Compact();

 private:
  void Put(LocalState& state, const DdlIntent& intent);
  std::vector<DdlIntent> Pending() const;
  Status PublishOne(const DdlIntent& intent, Deadline deadline);
  void Forget(const DdlIntent& intent);

  LocalFile& file_;
  Journal& journal_;
  std::atomic<bool> pending_ = false;
  std::atomic<bool> file_has_published_intents_ = false;
  std::timed_mutex publishing_;
  mutable std::mutex mutex_;  // Guards the members below.
  std::optional<Error> publish_error_;
  std::map<DdlId, Error> refusals_;
};

}  // namespace coldbase::db
