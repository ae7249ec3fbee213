#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/result.h"
#include "db/journal/journal.h"

namespace coldbase::db {

// Changes the logical schemas of tables whose rows stay as they are. Thread-safe.
class LogicalSchemas {
 public:
  explicit LogicalSchemas(Journal& journal) : journal_(journal) {}

  // Does nothing if the table's definition is no longer the one in `table`.
  Status Store(const Table& table, std::string logical_schema, Deadline deadline);
  // The same, for a caller that must not wait for the store. StoreQueued does the work later.
  void Queue(const Table& table, std::string logical_schema);
  // Does not use the network if nothing is queued.
  Status StoreQueued(Deadline deadline);

 private:
  struct Change {
    std::uint64_t defined_at = 0;
    std::string before;
    std::string after;

    bool operator==(const Change&) const = default;
  };
  using Changes = std::map<TableId, Change>;

  Status Append(const Changes& changes, Deadline deadline);

  Journal& journal_;
  std::mutex mutex_;
  Changes queued_;
};

}  // namespace coldbase::db
