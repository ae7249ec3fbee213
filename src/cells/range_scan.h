#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "base/result.h"
#include "cells/design.h"
#include "hbase/scanner.h"

namespace coldbase::cells {

// Widens the range as far as needed for HBase to accept the length of its bounds.
void ShortenBounds(hbase::Scan& scan);

// Reads a range in pages that grow, so that a short read is cheap and a long one keeps the server
// busy. With salt, the bounds are of what follows the salt, and so is the order.
class RangeScan {
 public:
  // The link must outlive it.
  RangeScan(const Link& link, const hbase::TableName& table, const hbase::Scan& scan,
            std::uint32_t salt_buckets);

  // Empty only at the end.
  Result<std::vector<hbase::Row>> Next();
  // True if Next is known to give nothing more.
  bool finished() const;

 private:
  struct Bucket {
    std::unique_ptr<hbase::Scanner> scanner;
    std::size_t page_rows = 0;
    std::deque<hbase::Row> rows;
  };

  Result<std::vector<hbase::Row>> Fetch(Bucket& bucket);
  Result<std::vector<hbase::Row>> Merge();

  const Link& link_;
  const bool reversed_;
  std::vector<Bucket> buckets_;
};

}  // namespace coldbase::cells
