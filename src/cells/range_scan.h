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

// Reads a range of rows in pages that grow, so that a short read is cheap and a long one needs few
// round trips. A salted table is scanned in all its buckets at once, and the rows are merged. The
// bounds and the order then apply to the part of the key after the salt.
class RangeScan {
 public:
  // The link must outlive the scan.
  RangeScan(const Link& link, const hbase::TableName& table, const hbase::Scan& scan,
            std::uint32_t salt_buckets);

  // Returns the next page, which is empty only at the end of the range.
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
