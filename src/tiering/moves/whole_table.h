// Moving a whole table between InnoDB and HBASE under its own name, for a policy with a table for
// each period.
//
// ALTER TABLE ... ENGINE would drop the original without anyone having compared the copy. So:
//
// 1. Take a read lock, which is given up as soon as anyone waits for it (see WriteGuard).
// 2. Open a ledger entry, and create an empty copy with the new engine.
// 3. Copy the rows, read them back, compare checksums, and save the entry as "stored".
// 4. Hand the lock straight to a RENAME TABLE that swaps the two. This is the commit point.
// 5. Read the original once more, drop it if it is unchanged, and close the entry.
//
// After a crash before step 4, the copy still has its own name, and recovery drops it and removes
// the entry. After a later crash, recovery runs step 5.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tiering/archived_table/ledger.h"
#include "tiering/servers/locks.h"

namespace coldbase::tiering {

class WholeTable {
 public:
  // With `to_change`, and unless this is a dry run, this waits for other runs and recovers an
  // unfinished move.
  static Result<std::unique_ptr<WholeTable>> Open(Servers& servers, const sql::TableName& name,
                                                  bool to_change);
  WholeTable(Servers& servers, const sql::TableName& name);

  Ledger& ledger() { return ledger_; }
  bool is_cold() const { return engine_ == "HBASE"; }
  // The table is neither hot nor cold if another run has dropped it.
  bool is_hot() const { return !engine_.empty() && !is_cold(); }
  // Returns the entry of the move that made the table cold, or nullopt if Coldbase did not move it.
  Result<std::optional<LedgerEntry>> CompletedMove() const;

  // These move the table to HBASE, move it back to InnoDB, and drop it. Each returns the number of
  // rows.
  Result<std::int64_t> MoveOut(const std::string& options);
  Result<std::int64_t> MoveBack();
  Result<std::int64_t> Expire();

 private:
  Status RecoverUnfinishedMoves();
  Status ResolveUnfinishedMove(LedgerEntry& entry);
  Status CheckMovable();
  Result<std::int64_t> ChangeEngine(LedgerEntry entry, const std::string& options);
  Status CopyAndSwap(LedgerEntry& entry, const std::string& options);
  Status DropOriginal(LedgerEntry& entry);
  Status DropTable(const sql::TableName& name);
  Status ReadEngine();

  Servers& servers_;
  const ArchiveNames names_;
  Ledger ledger_;
  RunLock lock_;
  RunLock copy_lock_;
  std::string engine_;
};

}  // namespace coldbase::tiering
