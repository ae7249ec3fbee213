#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tiering/history/ledger.h"
#include "tiering/site/locks.h"

namespace coldbase::tiering {

// A table that changes engine under its own name. ALTER TABLE would drop the original unread, so a
// copy is made and compared, and the two swap names.
class WholeTable {
 public:
  // With `to_change`, a command that executes waits for other runs and finishes what one has left.
  static Result<std::unique_ptr<WholeTable>> Open(Site& site, const sql::TableName& name,
                                                  bool to_change);
  WholeTable(Site& site, const sql::TableName& name);

  Ledger& ledger() { return ledger_; }
  bool is_cold() const { return engine_ == "HBASE"; }
  // Neither, if another run has dropped it.
  bool is_hot() const { return !engine_.empty() && !is_cold(); }
  // The finished move that made it cold, if Coldbase did.
  Result<std::optional<Entry>> Move() const;

  // Each returns the number of rows.
  Result<std::int64_t> MoveOut(const std::string& options);
  Result<std::int64_t> MoveBack();
  Result<std::int64_t> Expire();

 private:
  Status Recover();
  Status Settle(Entry& entry);
  Status CheckMovable();
  Result<std::int64_t> Swap(Entry entry, const std::string& options);
  Status Attempt(Entry& entry, const std::string& options);
  Status Finish(Entry& entry);
  Status Drop(const sql::TableName& name);
  Status ReadEngine();

  Site& site_;
  const Names names_;
  Ledger ledger_;
  RunLock lock_;
  RunLock copy_lock_;
  std::string engine_;
};

}  // namespace coldbase::tiering
