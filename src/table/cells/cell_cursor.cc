#include "table/cells/cell_cursor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/traffic.h"
#include "cells/row_key.h"
#include "format/row.h"
#include "hbase/cell_block.h"

namespace coldbase::table {
namespace {

bool IsOneRow(const hbase::Scan& scan) {
  return !scan.from.empty() && scan.to.size() == scan.from.size() + 1 && scan.to.back() == '\0' &&
         scan.to.starts_with(scan.from);
}

}  // namespace

CellCursor::CellCursor(const cells::Link& link, std::shared_ptr<const cells::Design> design,
                       std::shared_ptr<const format::Schema> schema,
                       std::optional<std::uint32_t> index_id)
    : link_(link),
      design_(std::move(design)),
      schema_(std::move(schema)),
      index_id_(index_id),
      key_prefix_bytes_(index_id || design_->salt_buckets != 0 ? 1 : 0) {
  if (!index_id) parser_.emplace(*design_, *schema_);
}

void CellCursor::SetColumns(std::span<const std::uint32_t> columns) {
  // Rows that were already fetched must stay readable, so change the columns only if there are
  // none.
  if (parser_ && !Valid() && !scan_ && prefetched_.empty()) parser_->SetColumns(columns);
}

Status CellCursor::Seek(std::string_view key) {
  key = std::max<std::string_view>(key, low_);
  // A short seek forward often lands in the current page, and then needs no request.
  if (Valid() && !reversed_ && !needs_restart_ && to_ == high_ && key >= this->key()) {
    const auto found = std::ranges::lower_bound(
        page_, key, {}, [this](const cells::EntryCells& entry) { return KeyOf(entry); });
    if (found != page_.end() || !scan_ || scan_->finished()) {
      position_ = found - page_.begin();
      return {};
    }
  }
  return Start(std::string(key), high_, false);
}

Status CellCursor::SeekBefore(std::string_view key) {
  return Start(low_, key.empty() || (!high_.empty() && high_ < key) ? high_ : std::string(key),
               true);
}

void CellCursor::Clear() {
  scan_.reset();
  page_.clear();
  rows_.clear();
  position_ = 0;
  needs_restart_ = false;
}

Status CellCursor::Start(std::string from, std::string to, bool reversed) {
  Clear();
  from_ = std::move(from);
  to_ = std::move(to);
  reversed_ = reversed;
  if (!to_.empty() && to_ <= from_) return {};
  hbase::Scan scan = PlanScan();
  if (design_->mapped() && IsOneRow(scan)) {
    CB_ASSIGN(auto rows, Get({&scan.from, 1}, scan.columns));
    LoadPage(std::move(rows));
    return {};
  }
  cells::ShortenBounds(scan);
  scan_.emplace(link_, index_id_ ? cells::IndexTableOf(design_->table()) : design_->table(), scan,
                index_id_ ? 0 : design_->salt_buckets);
  return FillPage();
}

// The HBase scan may cover more than the range, so LoadPage filters its rows.
hbase::Scan CellCursor::PlanScan() const {
  hbase::Scan scan{.from = from_, .to = to_, .reversed = reversed_};
  if (index_id_) {
    const std::string front(1, static_cast<char>(*index_id_));
    scan.from = front + from_;
    scan.to = to_.empty() ? PrefixEnd(front) : front + to_;
    return scan;
  }
  scan.columns = parser_->selection();
  if (!design_->mapped()) return scan;
  if (design_->shape == cells::Shape::kVersions) scan.versions.count = hbase::Versions::kAll;
  std::string_view from = from_;
  std::string_view to = to_;
  scan.from = cells::TakeEscapedPart(from);
  if (!to.empty()) scan.to = cells::TakeEscapedPart(to) + '\0';
  if (IsOneRow(scan) && design_->row_per_cell() && !from.empty() && !to.empty()) {
    const std::string qualifier = cells::TakeEscapedPart(from);
    if (cells::TakeEscapedPart(to) == qualifier)
      scan.columns.front().qualifiers = {std::string(design_->HiddenPrefix()) + qualifier};
  }
  return scan;
}

Result<std::vector<hbase::Row>> CellCursor::Get(std::span<const std::string> row_keys,
                                                const hbase::Selection& selection) const {
  if (row_keys.size() == 1 && row_keys.front().size() > hbase::kMaxRowKeyBytes)
    return std::vector<hbase::Row>(1);
  const std::vector<std::string_view> views(row_keys.begin(), row_keys.end());
  const std::uint32_t versions =
      design_->shape == cells::Shape::kVersions ? hbase::Versions::kAll : 1;
  return link_.client.Get(design_->table(), views, selection, link_.new_deadline(), {versions});
}

void CellCursor::LoadPage(std::vector<hbase::Row> rows) {
  rows_ = std::move(rows);
  page_.clear();
  position_ = 0;
  std::uint64_t bytes = 0;
  for (const hbase::Row& row : rows_) {
    for (const hbase::Cell& cell : row.cells)
      bytes += row.key.size() + cell.qualifier.size() + cell.value.size();
    const std::size_t start = page_.size();
    if (parser_) {
      parser_->AppendEntries(row, page_);
    } else {
      page_.push_back({row.key, row.cells});
    }
    if (reversed_) std::reverse(page_.begin() + static_cast<std::ptrdiff_t>(start), page_.end());
  }
  TrafficCounters().bytes_read += bytes;
  std::erase_if(page_, [this](const cells::EntryCells& found) {
    return KeyOf(found) < from_ || (!to_.empty() && KeyOf(found) >= to_);
  });
}

Status CellCursor::FillPage() {
  while (!Valid() && scan_) {
    CB_ASSIGN(std::vector<hbase::Row> rows, scan_->Next());
    if (rows.empty()) scan_.reset();
    LoadPage(std::move(rows));
  }
  return {};
}

Status CellCursor::Next() { return Step(false); }
Status CellCursor::Prev() { return Step(true); }

Status CellCursor::Step(bool reversed) {
  if (needs_restart_ || reversed != reversed_) {
    const std::string here(key());
    return reversed ? Start(low_, here, true) : Start(here + '\0', high_, false);
  }
  ++position_;
  return FillPage();
}

std::string CellCursor::RowKeyOf(std::string_view key) const {
  std::string row_key;
  cells::AppendNativeRowKey(row_key, *design_, key);
  return row_key;
}

Status CellCursor::Find(std::string_view key) {
  Clear();
  if (key.empty()) return {};
  if (index_id_ || design_->mapped()) {
    Status started = Start(std::string(key), std::string(key) + '\0', false);
    needs_restart_ = true;
    return started;
  }
  std::vector<hbase::Row> rows;
  if (const auto known = prefetched_.find(key); known != prefetched_.end()) {
    rows.push_back(known->second);
  } else {
    const std::string row_key = RowKeyOf(key);
    CB_ASSIGN(rows, Get({&row_key, 1}, parser_->selection()));
  }
  from_.clear();
  to_.clear();
  LoadPage(std::move(rows));
  needs_restart_ = true;
  return {};
}

Status CellCursor::PrefetchRows(std::span<const std::string> keys) {
  prefetched_.clear();
  std::vector<std::string> row_keys;
  row_keys.reserve(keys.size());
  for (const std::string& key : keys) row_keys.push_back(RowKeyOf(key));
  CB_ASSIGN(std::vector<hbase::Row> rows, Get(row_keys, parser_->selection()));
  for (std::size_t i = 0; i < keys.size(); ++i)
    prefetched_.try_emplace(keys[i], std::move(rows[i]));
  return {};
}

Status CellCursor::PeekAhead(std::size_t count, const std::function<void(format::Row)>& visit) {
  std::vector<format::Value> entry(schema_->columns.size());
  for (std::size_t ahead = position_ + 1; ahead < page_.size() && ahead <= position_ + count;
       ++ahead) {
    CB_TRY(ReadEntry(page_[ahead], entry));
    visit(entry);
  }
  return {};
}

Status CellCursor::ReadEntry(const cells::EntryCells& found, std::span<format::Value> row) const {
  const std::string_view encoded = found.cells.front().value;
  if (!format::IsTombstone(encoded) && format::ReadRow(encoded, *schema_, row)) return {};
  return Fail(
      ErrorCode::kCorrupt,
      fmt::format(
          "row {} of HBase table {} is no index entry; ALTER TABLE ... FORCE rebuilds the index",
          cells::Quoted(found.row_key), cells::IndexTableOf(design_->table()).ToString()));
}

Status CellCursor::Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) {
  if (!parser_) return ReadEntry(page_[position_], row);
  if (!parser_->FetchesAll(columns)) [[unlikely]]
    CB_TRY(RefetchAllColumns());
  return parser_->Read(page_[position_], columns, row);
}

Status CellCursor::RefetchAllColumns() {
  const std::string here(key());
  parser_.emplace(*design_, *schema_);
  prefetched_.clear();
  CB_TRY(Find(here));
  return Valid() ? Status()
                 : Fail(ErrorCode::kConflict,
                        "a row was deleted while it was read; retry the transaction");
}

}  // namespace coldbase::table
