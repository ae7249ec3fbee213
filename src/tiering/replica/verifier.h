// Proving that the history replica has the primary's rows, before they are purged.
#pragma once

#include <string>
#include <vector>

#include "sql_client/order.h"
#include "tiering/archived_table/archived_table.h"
#include "tiering/archived_table/checksum.h"

namespace coldbase::tiering {

// Reads rows on the primary, and compares their hashes with those of the same keys on the replica.
class ReplicaVerifier {
 public:
  // A row's key, and the hash of its values when it was read.
  struct HashedRow {
    sql::Record key;
    Checksum hash;
  };
  using Rows = std::vector<HashedRow>;

  // Refuses a replica that does not meet the requirements, and a table without a key.
  static Result<ReplicaVerifier> Of(ArchivedTable& archived);
  ReplicaVerifier(ArchivedTable& archived, sql::Connection& replica, sql::Columns columns);

  const sql::Columns& columns() const { return hasher_.columns(); }

  // Returns the rows of `SELECT ... FROM rest`.
  Result<Rows> Read(sql::Connection& server, const std::string& rest);
  // Reads the rows of `source` that meet `condition` in chunks, and passes to `take` those that the
  // replica has with the same values. A row that the application changes meanwhile is skipped. Any
  // other difference fails with kCorrupt.
  Status ForEachVerifiedChunk(sql::Connection& server, const std::string& source,
                              const std::string& condition,
                              const std::function<Status(const Rows&)>& take);

  // Returns an SQL condition for the keys of these rows.
  std::string OneOf(const Rows& rows) const;
  // Removes from `rows` those that `others` has with the same values, and returns them.
  static Rows TakeMatching(Rows& rows, const Rows& others);

 private:
  Status WaitForReplica();
  Result<Rows> VerifyChunk(const std::string& source, Rows rows);

  Servers& servers_;
  sql::Connection& replica_;
  sql::TableName table_;
  sql::Order order_;
  Checksummer hasher_;
};

}  // namespace coldbase::tiering
