#include "gateway/calls/open_scan.h"

#include <algorithm>
#include <span>

#include "gateway/calls/arguments.h"
#include "gateway/filter/filter_string.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kMaxReplyBytes = std::size_t{32} << 20;
constexpr std::size_t kMaxReadAheadRows = 1000;

// Estimates the size of the cells in a reply.
std::size_t ReplyBytes(std::string_view key, std::span<const hbase::Cell> cells) {
  constexpr std::size_t kCellOverhead = 24;
  std::size_t bytes = key.size();
  for (const hbase::Cell& cell : cells)
    bytes += kCellOverhead + cell.family.size() + cell.qualifier.size() + cell.value.size();
  return bytes;
}

// Returns the smallest key above `key`. An empty key means no bound, and stays empty.
std::string KeySuccessor(const std::string& key) { return key.empty() ? key : key + '\0'; }

// Thrift's scan begins at its start row and leaves out its stop row, unless they are the same.
hbase::Scan ToScan(const thrift::TScan& given) {
  hbase::Scan scan{.from = given.startRow, .to = given.stopRow, .reversed = given.reversed};
  if (given.startRow == given.stopRow) {
    scan.to = KeySuccessor(given.stopRow);
  } else if (given.reversed) {
    scan.from = KeySuccessor(given.stopRow);
    scan.to = KeySuccessor(given.startRow);
  }
  scan.columns = SelectionOf(given.columns);
  if (given.__isset.timestamp) scan.versions.to = CheckedTime(given.timestamp);
  if (given.__isset.filterString)
    scan.filter = OrRaise(ParseFilter(given.filterString), Raise::kUndeclared);
  scan.cache_blocks = !given.__isset.cacheBlocks || given.cacheBlocks;
  return scan;
}

}  // namespace

OpenScan::OpenScan(hbase::Client& client, TableGuard& guard, const std::string& table,
                   const thrift::TScan& scan)
    : guard_(guard),
      table_(CheckedTableName(table)),
      scanner_(client.NewScanner(table_, ToScan(scan))),
      cells_per_result_(scan.batchSize > 0 ? scan.batchSize : SIZE_MAX),
      sorted_(scan.sortColumns),
      filtered_(scan.__isset.filterString) {
  // The point at which a PageFilter stops depends on the page size, so use the same page size as
  // HBase's own Thrift server.
  if (filtered_ && scan.caching > 0) scanner_->set_page_rows(scan.caching);
}

std::vector<thrift::TRowResult> OpenScan::Next(std::size_t count, std::chrono::milliseconds timeout,
                                               const Caller& caller) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) Throw(Raise::kIoError, "another call is reading this scanner; wait for it");
  while (ready_.size() < count && ready_bytes_ < kMaxReplyBytes) {
    if (row_ < page_.size()) {
      ConvertNextResult();
      continue;
    }
    if (scanner_->finished()) break;
    // Check access before each page, since the table may have been created after the scanner was
    // opened.
    OrRaise(guard_.CheckRead(table_));
    AdjustPageSize(count - ready_.size());
    page_ = OrRaise(scanner_->NextReply(Deadline::After(timeout)));
    // A filter may yield many empty pages. Stop reading them if the client has closed its socket.
    const bool abandoned = page_.empty() && !scanner_->finished() && caller.PeerClosed();
    if (abandoned || caller.disconnected()) OrRaise<void>(InterruptedError());
  }
  // Read ahead only from the second call on. Many clients read just one page, but a client that has
  // asked twice will probably ask again.
  if (page_.empty() && rows_returned_ > 0) scanner_->ReadAhead(Deadline::After(timeout));

  std::vector<thrift::TRowResult> results = std::exchange(ready_, {});
  ready_bytes_ = 0;
  if (results.size() > count) {
    ready_.assign(std::next(results.begin(), count), results.end());
    results.resize(count);
  }
  rows_returned_ += results.size();
  return results;
}

void OpenScan::ConvertNextResult() {
  const hbase::Row& row = page_[row_];
  const auto cells =
      std::span(row.cells).subspan(cell_, std::min(cells_per_result_, row.cells.size() - cell_));
  ready_.push_back(ToRowResult(row.key, cells, sorted_));
  ready_bytes_ += ReplyBytes(row.key, cells);
  cell_ = (cell_ + cells.size()) % row.cells.size();
  if (cell_ == 0) ++row_;
  if (row_ < page_.size()) return;
  page_ = std::vector<hbase::Row>();
  row_ = 0;
}

// Grows the pages as the scan proceeds, even if the client takes few rows at a time.
void OpenScan::AdjustPageSize(std::size_t wanted) {
  if (!filtered_)
    scanner_->set_page_rows(std::max(wanted, std::min(rows_returned_, kMaxReadAheadRows)));
}

}  // namespace coldbase::gateway
