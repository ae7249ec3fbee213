#include "table/cells/future_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/wall_clock.h"
#include "cells/range_scan.h"
#include "cells/row_key.h"
#include "cells/row_parser.h"
#include "db/index/index_cursor.h"
#include "format/key.h"
#include "hbase/scanner.h"

namespace coldbase::table {
namespace {

// Up to this many rows are looked up one by one, and more by one scan from the first to the last.
constexpr std::size_t kMaxSingleLookups = 8;
// A marker for one exact version hides a commit only if the commit gets the very same timestamp. So
// such a marker is ignored if it is further ahead than a commit can take.
constexpr std::int64_t kMaxCommitMs = 60'000;
constexpr std::uint64_t kFurthestAheadMs = 300'000;

// Finds the highest timestamp that would hide a transaction's changes if it committed now.
class FutureCellSearch {
 public:
  FutureCellSearch(const cells::Link& link, const db::Catalog& catalog, db::BlockReader& reader,
                   const CellChanges& changes)
      : link_(link),
        design_(changes.design),
        schema_(changes.table.SchemaOf(0)),
        changes_(reader, schema_, changes.layers, db::Tombstones::kShow, db::Caching::kBypass) {
    // The commit's timestamp will be at least this, and its delete markers get one less.
    const std::uint64_t used =
        std::max(catalog.base_timestamp, catalog.TimestampFloor(design_.table().ToString()));
    from_ms_ = static_cast<std::int64_t>(std::max(WallClockMs(), used + 1));
  }

  Result<std::int64_t> Run() {
    CB_TRY(OpenScanners());
    for (const std::unique_ptr<hbase::Scanner>& scanner : scanners_) {
      while (!scanner->finished()) {
        CB_ASSIGN(const std::vector<hbase::Row> rows, scanner->Next(link_.new_deadline()));
        for (const hbase::Row& row : rows) CB_TRY(ExamineRow(row));
      }
    }
    return newest_ms_;
  }

 private:
  std::string CurrentRowKey() {
    std::string_view key = changes_.key();
    if (design_.mapped()) return cells::TakeEscapedPart(key);
    std::string row_key;
    cells::AppendNativeRowKey(row_key, design_, key);
    return row_key;
  }

  Status OpenScanners() {
    std::vector<std::string> row_keys;
    CB_TRY(changes_.Seek(""));
    for (std::size_t seen = 0; changes_.Valid() && seen < kMaxSingleLookups; ++seen) {
      std::string row_key = CurrentRowKey();
      if (row_keys.empty() || row_keys.back() != row_key) row_keys.push_back(std::move(row_key));
      CB_TRY(changes_.Next());
    }
    if (!changes_.Valid()) {
      for (const std::string& row_key : row_keys) OpenScanner(row_key, row_key + '\0');
    } else if (design_.salt_buckets != 0) {
      OpenScanner("", "");
    } else {
      CB_TRY(changes_.SeekBefore(""));
      OpenScanner(row_keys.front(), CurrentRowKey() + '\0');
    }
    return {};
  }

  // HBase skips the files and memstores that have nothing in the time range, so this is cheap
  // unless some client's clock is ahead.
  void OpenScanner(std::string from, std::string to) {
    hbase::Scan scan{.from = std::move(from),
                     .to = std::move(to),
                     .keys_only = true,
                     .versions = {.count = hbase::Versions::kAll, .from = from_ms_},
                     .raw = true};
    cells::ShortenBounds(scan);
    for (const std::string& family : design_.Families()) scan.columns.push_back({family});
    scanners_.push_back(link_.client.NewScanner(design_.table(), std::move(scan)));
    scanners_.back()->ReadAhead(link_.new_deadline());
  }

  Status ExamineRow(const hbase::Row& row) {
    using Kind = hbase::Cell::Kind;
    // A raw scan returns each delete marker before the cells that it hides.
    std::vector<const hbase::Cell*> version_markers;
    for (const hbase::Cell& cell : row.cells) {
      const bool whole_family =
          cell.kind == Kind::kDeleteFamily || cell.kind == Kind::kDeleteFamilyVersion;
      if (!whole_family && !cells::IsMapped(design_, cell)) continue;
      if (cell.kind == Kind::kDeleteVersion || cell.kind == Kind::kDeleteFamilyVersion) {
        version_markers.push_back(&cell);
        if (cell.timestamp > from_ms_ + kMaxCommitMs) continue;
      }
      const auto deletes_it = [&](const hbase::Cell* marker) {
        return marker->timestamp == cell.timestamp && marker->family == cell.family &&
               (marker->kind == Kind::kDeleteFamilyVersion || marker->qualifier == cell.qualifier);
      };
      if (cell.timestamp <= newest_ms_ ||
          (cell.kind == Kind::kPut && std::ranges::any_of(version_markers, deletes_it))) {
        continue;
      }
      CB_ASSIGN(const bool changed, IsChanged(row.key, whole_family ? nullptr : &cell));
      if (changed) newest_ms_ = cell.timestamp;
    }
    return {};
  }

  // Whether the transaction changes the SQL row that has this cell. With a null cell, whether it
  // changes any SQL row in this HBase row.
  Result<bool> IsChanged(std::string_view row_key, const hbase::Cell* cell) {
    std::string key;
    if (!design_.mapped()) {
      key = row_key.substr(design_.salt_buckets != 0 ? 1 : 0);
    } else {
      format::AppendKeyPart(key, *schema_, 0, format::Value::Bytes(row_key));
    }
    if (design_.row_per_cell() && cell != nullptr) {
      const std::string_view qualifier = cell->qualifier.substr(design_.HiddenPrefix().size());
      format::AppendKeyPart(key, *schema_, 1, format::Value::Bytes(qualifier));
    }
    CB_TRY(changes_.Seek(key));
    return changes_.Valid() &&
           (design_.mapped() ? changes_.key().starts_with(key) : changes_.key() == key);
  }

  const cells::Link& link_;
  const cells::Design& design_;
  const std::shared_ptr<const format::Schema> schema_;
  db::IndexCursor changes_;
  std::int64_t from_ms_ = 0;
  std::vector<std::unique_ptr<hbase::Scanner>> scanners_;
  std::int64_t newest_ms_ = 0;
};

}  // namespace

Status OvertakeTimestamp(db::Journal& journal, const hbase::TableName& table,
                         std::int64_t timestamp, Deadline deadline) {
  const auto wanted = static_cast<std::uint64_t>(timestamp);
  const std::uint64_t now_ms = WallClockMs();
  if (wanted < now_ms) return {};
  const db::Snapshot state = journal.Current();
  if (wanted <= std::max(state->TimestampFloor(table.ToString()), state->base_timestamp)) return {};
  if (wanted > now_ms + kFurthestAheadMs) {
    return Fail(
        ErrorCode::kRefused,
        fmt::format(
            "a cell or a delete marker of the row has the timestamp {}, over five minutes ahead, "
            "and would hide this change; check the clocks. A cell can be changed through a MAPPING "
            "with :qualifier and :timestamp, and OPTIMIZE TABLE removes markers",
            timestamp));
  }
  const auto raise = [&](const db::Catalog& /*catalog*/) -> Result<db::Operations> {
    return db::Operations{db::RaiseTimestampFloor{table.ToString(), wanted}};
  };
  CB_TRY(journal.SubmitHarmless({raise}, deadline));
  return {};
}

Status OvertakeFutureCells(const cells::Link& link, db::Journal& journal, db::BlockReader& reader,
                           const CellChanges& changes) {
  // In a table of versions, each row names its own timestamp and is checked as it is written.
  if (!changes.table.built || changes.design.shape == cells::Shape::kVersions) return {};
  CB_ASSIGN(const std::int64_t newest_ms,
            FutureCellSearch(link, *journal.Current(), reader, changes).Run());
  return OvertakeTimestamp(journal, changes.design.table(), newest_ms, link.new_deadline());
}

}  // namespace coldbase::table
