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

// One index of a CELLS table, as HBase has it.
class CellCursor final : public db::BaseCursor {
 public:
  // `index_id` is set for a secondary index. The link must outlive the cursor.
  CellCursor(const cells::Link& link, std::shared_ptr<const cells::Design> design,
             std::shared_ptr<const format::Schema> schema, std::optional<std::uint32_t> index_id);

  Status Seek(std::string_view key) override;
  Status SeekBefore(std::string_view key) override;
  bool MayContain(std::string_view /*prefix*/) const override { return true; }
  bool Valid() const override { return place_ < page_.size(); }
  Status Next() override;
  Status Prev() override;
  std::string_view key() override { return KeyOf(page_[place_]); }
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
  std::int64_t written_at() const override { return page_[place_].written_at(); }

 private:
  std::string_view KeyOf(const cells::Found& found) const {
    return design_->mapped() ? found.mapped_key : found.row_key.substr(front_bytes_);
  }
  // Starts on the entries with `from <= key < to`.
  Status Start(std::string from, std::string to, bool reversed);
  hbase::Scan PlanScan() const;
  void Clear();
  // Makes a page of the rows' entries that are in range.
  void Load(std::vector<hbase::Row> rows);
  // Moves on to the next page that has entries, if this one is used up.
  Status Fill();
  Status Step(bool reversed);
  Result<std::vector<hbase::Row>> Get(std::span<const std::string> row_keys,
                                      const hbase::Selection& selection) const;
  std::string RowKeyOf(std::string_view key) const;
  Status ReadEntry(const cells::Found& found, std::span<format::Value> row) const;
  Status Widen();

  const cells::Link& link_;
  const std::shared_ptr<const cells::Design> design_;
  const std::shared_ptr<const format::Schema> schema_;
  const std::optional<std::uint32_t> index_id_;
  const std::size_t front_bytes_;           // Of a row key, before the index's key.
  std::optional<cells::RowParser> parser_;  // Of the primary index.
  std::string low_;
  std::string high_;

  // The walk under way.
  std::string from_;
  std::string to_;
  bool reversed_ = false;
  bool interrupted_ = false;  // What follows the current entry has to be asked for anew.
  std::optional<cells::RangeScan> scan_;
  std::vector<hbase::Row> rows_;
  std::vector<cells::Found> page_;  // In the walk's order.
  std::size_t place_ = 0;

  std::map<std::string, hbase::Row, std::less<>> anticipated_;
};

}  // namespace coldbase::table
