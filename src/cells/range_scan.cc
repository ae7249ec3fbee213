#include "cells/range_scan.h"

#include <algorithm>

#include "base/bytes.h"
#include "hbase/cell_block.h"

namespace coldbase::cells {
namespace {

constexpr std::size_t kFirstPageRows = 48;
constexpr std::size_t kPageGrowth = 8;
constexpr std::size_t kMaxPageRows = std::size_t{1} << 20;
constexpr std::size_t kMinReplyBytes = std::size_t{64} << 10;

}  // namespace

void ShortenBounds(hbase::Scan& scan) {
  // Leave room for a salt byte in front and a zero byte behind.
  constexpr std::size_t kMaxBoundBytes = hbase::kMaxRowKeyBytes - 2;
  scan.from.resize(std::min(scan.from.size(), kMaxBoundBytes));
  if (scan.to.size() > kMaxBoundBytes) scan.to = PrefixEnd(scan.to.substr(0, kMaxBoundBytes));
}

RangeScan::RangeScan(const Link& link, const hbase::TableName& table, const hbase::Scan& scan,
                     std::uint32_t salt_buckets)
    : link_(link), reversed_(scan.reversed), buckets_(std::max<std::uint32_t>(salt_buckets, 1)) {
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    hbase::Scan part = scan;
    if (salt_buckets != 0) {
      const std::string salt(1, static_cast<char>(i));
      part.from = salt + scan.from;
      part.to = scan.to.empty() ? PrefixEnd(salt) : salt + scan.to;
      part.reply_bytes = std::max(2 * scan.reply_bytes / salt_buckets, kMinReplyBytes);
    }
    buckets_[i].scanner = link.client.NewScanner(table, std::move(part));
    buckets_[i].page_rows = kFirstPageRows;
    buckets_[i].scanner->set_page_rows(kFirstPageRows);
    if (salt_buckets != 0) buckets_[i].scanner->ReadAhead(link.new_deadline());
  }
}

bool RangeScan::finished() const {
  return std::ranges::all_of(buckets_, [](const Bucket& bucket) {
    return bucket.rows.empty() && bucket.scanner->finished();
  });
}

Result<std::vector<hbase::Row>> RangeScan::Next() {
  return buckets_.size() == 1 ? Fetch(buckets_.front()) : Merge();
}

Result<std::vector<hbase::Row>> RangeScan::Fetch(Bucket& bucket) {
  CB_ASSIGN(std::vector<hbase::Row> rows, bucket.scanner->Next(link_.new_deadline()));
  const bool first = bucket.page_rows == kFirstPageRows;
  bucket.page_rows = std::min(bucket.page_rows * kPageGrowth, kMaxPageRows);
  bucket.scanner->set_page_rows(bucket.page_rows);
  if (!first) bucket.scanner->ReadAhead(link_.new_deadline());
  return rows;
}

Result<std::vector<hbase::Row>> RangeScan::Merge() {
  const auto before = [this](const hbase::Row& left, const hbase::Row& right) {
    const int order = left.key.substr(1).compare(right.key.substr(1));
    return reversed_ ? order > 0 : order < 0;
  };
  // The horizon is the earliest of the last rows that the unfinished buckets have fetched. No
  // bucket can still deliver a row before it, so all rows up to it can be returned.
  std::optional<hbase::Row> horizon;
  for (Bucket& bucket : buckets_) {
    if (bucket.rows.empty() && !bucket.scanner->finished()) {
      CB_ASSIGN(std::vector<hbase::Row> rows, Fetch(bucket));
      std::ranges::move(rows, std::back_inserter(bucket.rows));
    }
    if (bucket.rows.empty() || bucket.scanner->finished()) continue;
    if (!horizon || before(bucket.rows.back(), *horizon)) horizon = bucket.rows.back();
  }
  std::vector<hbase::Row> merged;
  for (Bucket& bucket : buckets_) {
    for (; !bucket.rows.empty() && !(horizon && before(*horizon, bucket.rows.front()));
         bucket.rows.pop_front()) {
      merged.push_back(std::move(bucket.rows.front()));
    }
  }
  std::ranges::sort(merged, before);
  return merged;
}

}  // namespace coldbase::cells
