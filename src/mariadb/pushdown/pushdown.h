#pragma once

#include <memory>
#include <optional>

#include "db/scan/scan.h"
#include "mariadb/pushdown/aggregates.h"

namespace coldbase::mariadb {

// What one statement's forward walks of one index may leave out. See docs/architecture.md.
class Pushdown {
 public:
  // Null if that is nothing. `merged` says that the server reads ahead in several partitions. The
  // result must not outlive the statement.
  static std::unique_ptr<Pushdown> For(const ScannedIndex& index, bool merged,
                                       db::ScanSavings& savings);

  Pushdown(THD& thd, db::Condition condition, std::optional<Aggregates> aggregates,
           db::ScanSavings& savings);

  db::Scan& scan() { return scan_; }
  // Must follow the delivery of every row. `scanned` if scan() led to it.
  void Announce(bool scanned) const;

 private:
  std::optional<Aggregates> aggregates_;
  db::Scan scan_;
};

}  // namespace coldbase::mariadb
