#pragma once

#include <memory>
#include <optional>

#include "db/scan/scan.h"
#include "mariadb/pushdown/aggregates.h"

namespace coldbase::mariadb {

// Lets a scan skip the rows that a statement does not want, and aggregate the others. It serves one
// statement's forward walks of one index. docs/architecture.md has the design.
class Pushdown {
 public:
  // Returns null if there is nothing to gain. `merged` says that the server reads ahead in several
  // partitions, so that the row which it uses next is not the one that was returned last. The
  // result must not outlive the statement.
  static std::unique_ptr<Pushdown> For(const ScannedIndex& index, bool merged,
                                       db::ScanSavings& savings);

  Pushdown(THD& thd, db::Condition condition, std::optional<Aggregates> aggregates,
           db::ScanSavings& savings);

  db::Scan& scan() { return scan_; }
  // Call it after each row that is returned to the server. `scanned` says whether scan() chose the
  // row.
  void Announce(bool scanned) const;

 private:
  std::optional<Aggregates> aggregates_;
  db::Scan scan_;
};

}  // namespace coldbase::mariadb
