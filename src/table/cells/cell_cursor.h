#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cells/range_scan.h"
#include "cells/row_parser.h"
#include "db/index/base_cursor.h"

namespace coldbase::table {

// A cursor on one index of a CELLS table in HBase. It does not see commits that are still in
// layers.
class CellCursor final : public db::BaseCursor {
 public:
  // `index_id` is set for a secondary index. The link must outlive the cursor.
  CellCursor(const cells::Link& link, std::shared_ptr<const cells::Design> design,
             std::shared_ptr<const format::Schema> schema, std::optional<std::uint32_t> index_id);

  Status Seek(std::string_view key) override;
  Status SeekBefore(std::string_view key) override;
  bool MayContain(std::string_view /*prefix*/) const override { return true; }
  bool Valid() const override { return position_ < page_.size(); }
  Status Next() override;
  Status Prev() override;
  std::string_view key() override { return KeyOf(page_[position_]); }
  bool deleted() const override { return false; }
  Status Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) override;

  void SetBounds(std::string_view low, std::string_view high) override {
    low_ = low;
    high_ = high;
  }
  Status Find(std::string_view key) override;
  void SetColumns(std::span<const std::uint32_t> columns) override;
  Status PrefetchRows(std::span<const std::string> keys) override;
  Status PeekAhead(std::size_t count, const std::function<void(format::Row)>& visit) override;
  std::int64_t written_at() const override { return page_[position_].written_at(); }

 private:
  std::string_view KeyOf(const cells::EntryCells& found) const {
    return design_->mapped() ? found.mapped_key : found.row_key.substr(key_prefix_bytes_);
  }
  // Starts a scan of the entries with `from <= key < to`.
  Status Start(std::string from, std::string to, bool reversed);
  hbase::Scan PlanScan() const;
  void Clear();
  // Replaces the page with those entries of the rows that are in range.
  void LoadPage(std::vector<hbase::Row> rows);
  // Moves on to the next page that has entries, if this one is used up.
  Status FillPage();
  Status Step(bool reversed);
  Result<std::vector<hbase::Row>> Get(std::span<const std::string> row_keys,
                                      const hbase::Selection& selection) const;
  std::string RowKeyOf(std::string_view key) const;
  Status ReadEntry(const cells::EntryCells& found, std::span<format::Value> row) const;
  // Fetches the current row again with all columns, for a Read that asks for more than SetColumns
  // did.
  Status RefetchAllColumns();

  const cells::Link& link_;
  const std::shared_ptr<const cells::Design> design_;
  const std::shared_ptr<const format::Schema> schema_;
  const std::optional<std::uint32_t> index_id_;
  // The size of the salt or index id that precedes the index's key in a row key.
  const std::size_t key_prefix_bytes_;
  std::optional<cells::RowParser> parser_;  // Set only for the primary index.
  std::string low_;
  std::string high_;

  // The current scan.
  std::string from_;
  std::string to_;
  bool reversed_ = false;
  bool needs_restart_ = false;  // After Find, no scan is open, so the next move must start one.
  std::optional<cells::RangeScan> scan_;
  std::vector<hbase::Row> rows_;
  std::vector<cells::EntryCells> page_;  // In the scan's order.
  std::size_t position_ = 0;

  std::map<std::string, hbase::Row, std::less<>> prefetched_;
};

}  // namespace coldbase::table
