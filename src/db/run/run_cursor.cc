#include "db/run/run_cursor.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "format/key.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kReadAheadBlocks = 64;
constexpr std::uint64_t kReadAheadBytes = std::uint64_t{1} << 20;

Failure InconsistentRunError() {
  return Fail(ErrorCode::kCorrupt, "a block does not agree with its run's directory");
}

std::size_t FindFirstEndingAtOrAfter(const Directory& entries, std::string_view key) {
  const auto ends_before = [&](const auto& entry) { return entry.zone_map.last_key < key; };
  return std::ranges::partition_point(entries, ends_before) - entries.begin();
}

}  // namespace

RunCursor::RunCursor(BlockReader& reader, const format::Schema& schema,
                     std::shared_ptr<const Run> run, Caching caching)
    : reader_(reader),
      schema_(schema),
      run_(std::move(run)),
      caching_(caching),
      wanted_columns_(schema.columns.size()),
      read_ahead_(reader) {
  std::iota(wanted_columns_.begin(), wanted_columns_.end(), 0);
}

void RunCursor::SetColumns(std::span<const std::uint32_t> columns) {
  wanted_columns_.assign(columns.begin(), columns.end());
  for (const format::KeyPart& part : schema_.key) wanted_columns_.push_back(part.column);
  std::ranges::sort(wanted_columns_);
  wanted_columns_.erase(std::ranges::unique(wanted_columns_).begin(), wanted_columns_.end());
}

Status RunCursor::Seek(std::string_view key) {
  valid_ = false;
  if (key > run_->last_key) return {};
  path_.clear();
  const auto choose = [&](const Directory& entries) {
    return FindFirstEndingAtOrAfter(entries, key);
  };
  CB_ASSIGN(const bool entered, Descend(choose, 0, true));
  if (!entered) return {};
  CB_TRY(FindInBlock(key));
  if (row_ == block_rows_) return InconsistentRunError();
  return LandOn(row_);
}

Status RunCursor::SeekBefore(std::string_view key) {
  valid_ = false;
  if (!key.empty() && key <= run_->first_key) return {};
  path_.clear();
  CB_TRY(Descend(
      [&](const Directory& entries) -> std::size_t {
        const auto starts_before = [&](const auto& entry) {
          return key.empty() || entry.zone_map.first_key < key;
        };
        return std::ranges::partition_point(entries, starts_before) - entries.begin() - 1;
      },
      0, false));
  row_ = block_rows_;
  if (!key.empty()) CB_TRY(FindInBlock(key));
  if (row_ == 0) return InconsistentRunError();
  return LandOn(row_ - 1);
}

Status RunCursor::FindInBlock(std::string_view key) {
  const format::DataBlock::RowRange rows = block_->FindKey(key);
  CB_TRY(DecodeKeys(rows));
  row_ = key.empty() ? 0 : LowerBound(key, rows.first, rows.end);
  return {};
}

Status RunCursor::LandOn(std::size_t row) {
  CB_TRY(DecodeKeys({row, row + 1}));
  row_ = row;
  valid_ = true;
  return {};
}

Status RunCursor::LeaveKeyedRows(int direction) {
  valid_ = false;
  // The row is unsigned, so stepping below zero also fails this test.
  return row_ < block_rows_ ? LandOn(row_) : EnterNeighbour(direction);
}

bool RunCursor::AdvancePath(int direction) {
  while (!path_.empty()) {
    PathStep& step = path_.back();
    step.index += direction;
    // The index is unsigned, so stepping below zero also fails this test.
    if (step.index < step.directory->size()) return true;
    path_.pop_back();
  }
  return false;
}

Status RunCursor::EnterNeighbour(int direction) {
  valid_ = false;
  if (!AdvancePath(direction)) return {};
  const auto choose = [&](const Directory& entries) {
    return direction > 0 ? 0 : entries.size() - 1;
  };
  CB_ASSIGN(const bool entered, Descend(choose, direction, direction > 0));
  if (!entered) return {};
  return LandOn(direction > 0 ? 0 : block_rows_ - 1);
}

template <typename Choose>
Result<bool> RunCursor::Descend(Choose choose, int direction, bool skip_unwanted) {
  format::BlockHandle place{run_->root_ordinal, run_->root_bytes};
  std::uint64_t entries = run_->entries;
  while (true) {
    if (!path_.empty()) {
      const PathStep& step = path_.back();
      if (step.index >= step.directory->size()) return InconsistentRunError();
      const format::DirectoryEntry& entry = (*step.directory)[step.index];
      if (skip_unwanted && unwanted_ && unwanted_(entry.zone_map)) {
        ++*skipped_count_;
        if (!AdvancePath(1)) return false;
        continue;
      }
      place = entry.place;
      entries = entry.zone_map.entries;
    }
    if (path_.size() == run_->height) break;
    Node node = path_.empty() ? root_ : Node();
    if (!node) {
      CB_ASSIGN(node, LoadBlock(place, true, 0));
      if (!node.directory) return InconsistentRunError();
      if (path_.empty()) root_ = node;
    }
    path_.push_back({node.directory, choose(*node.directory)});
  }
  if (!block_ || block_place_ != place) CB_TRY(EnterBlock(place, entries, direction));
  return true;
}

Status RunCursor::EnterBlock(const format::BlockHandle& place, std::uint64_t entries,
                             int direction) {
  CB_ASSIGN(Node node, LoadBlock(place, false, direction));
  if (!node.data || node.data->rows() != entries) return InconsistentRunError();
  block_ = std::move(node.data);
  block_place_ = place;
  block_rows_ = block_->rows();
  key_row_ = SIZE_MAX;
  columns_.assign(schema_.columns.size(), nullptr);
  absent_columns_.clear();
  keyed_rows_ = {};
  return {};
}

Result<Node> RunCursor::LoadBlock(const format::BlockHandle& place, bool directory, int direction) {
  const BlockAddress address{run_->id, BlockSpace::kRun, place.ordinal};
  const bool caches = caching_ == Caching::kUse;
  Node cached = caches ? reader_.cache().Find(address, wanted_columns_) : Node();
  // A block that has been read ahead is taken from there, so that the next request can start.
  if (cached.Has(wanted_columns_) && !read_ahead_.Expects(place.ordinal)) return cached;
  Node node;
  if (direction != 0) {
    CB_ASSIGN(node, LoadNeighbour(RequestFor(place, false, cached), direction));
    if (node.data) scanned_bytes_ += node.data->StoredBytes();
  } else if (node = read_ahead_.Take(place.ordinal); !node) {
    const BlockRequest request = RequestFor(place, directory, cached);
    CB_ASSIGN(std::vector<Node> nodes, reader_.Fetch({&request, 1}));
    node = std::move(nodes.front());
  }
  if (!caches) return node;
  // A scan of more than the cache holds would evict everything, its own first blocks included, and
  // gain nothing. So beyond a part of the cache, its blocks stay only if there is room.
  const bool long_scan = direction != 0 && scanned_bytes_ > reader_.cache().limit_bytes() / 4;
  reader_.cache().Insert(address, node,
                         long_scan ? BlockCache::Priority::kLow : BlockCache::Priority::kNormal);
  return node;
}

Result<Node> RunCursor::LoadNeighbour(BlockRequest request, int direction) {
  Node node = read_ahead_.Take(request.place.ordinal);
  if (!node) {
    ReadAhead::Requests requests{std::move(request)};
    PlanReadAhead(requests, direction);
    CB_ASSIGN(node, read_ahead_.Fetch(requests));
  }
  // Background requests start only with the second neighbour, so a short scan makes none.
  if (!read_ahead_.busy() && ++neighbours_loaded_ > 1) {
    ReadAhead::Requests requests;
    PlanReadAhead(requests, direction);
    if (!requests.empty()) read_ahead_.Request(std::move(requests));
  }
  return node;
}

// The read-ahead window doubles as a scan goes on, so a short range fetches little that it does not
// use.
void RunCursor::PlanReadAhead(ReadAhead::Requests& requests, int direction) {
  read_ahead_blocks_ = std::min(read_ahead_blocks_ * 2, kReadAheadBlocks);
  const Directory& siblings = *path_.back().directory;
  // If `requests` is not empty, it is for ReadAhead::Fetch, which discards the blocks that are
  // held. So those blocks must be requested again.
  const bool replaces_held = !requests.empty();
  std::uint64_t bytes = 0;
  for (std::size_t index = path_.back().index + direction;
       index < siblings.size() && requests.size() < read_ahead_blocks_; index += direction) {
    const format::BlockHandle& place = siblings[index].place;
    if ((!replaces_held && read_ahead_.Holds(place.ordinal)) ||
        (unwanted_ && unwanted_(siblings[index].zone_map)))
      continue;
    Node cached = Peek(place);
    if (cached.Has(wanted_columns_)) continue;
    bytes += EstimateFetchedBytes(place);
    if (bytes > kReadAheadBytes) break;
    requests.push_back(RequestFor(place, false, std::move(cached)));
  }
}

Node RunCursor::Peek(const format::BlockHandle& place) const {
  if (caching_ == Caching::kBypass) return {};
  return reader_.cache().Peek({run_->id, BlockSpace::kRun, place.ordinal});
}

BlockRequest RunCursor::RequestFor(const format::BlockHandle& place, bool directory,
                                   Node cached) const {
  if (directory) return {run_->id, place, true};
  return {run_->id, place, false, wanted_columns_, std::move(cached.data)};
}

std::uint64_t RunCursor::EstimateFetchedBytes(const format::BlockHandle& place) const {
  if (!block_) return place.bytes;
  std::size_t wanted = block_->payload().size();
  std::size_t all = wanted;
  for (std::uint32_t column = 0; column < block_->columns(); ++column) {
    all += block_->SeparateBytes(column);
    if (std::ranges::binary_search(wanted_columns_, column))
      wanted += block_->SeparateBytes(column);
  }
  return place.bytes * wanted / all;
}

std::uint64_t RunCursor::AddPrefetchRequest(std::string_view key,
                                            std::vector<BlockRequest>& requests) const {
  if (key > run_->last_key) return 0;
  format::BlockHandle place{run_->root_ordinal, run_->root_bytes};
  std::uint32_t levels_below = run_->height;
  Node node = Peek(place);
  for (; levels_below > 0 && node.directory; --levels_below) {
    const std::size_t index = FindFirstEndingAtOrAfter(*node.directory, key);
    if (index == node.directory->size()) return 0;
    place = (*node.directory)[index].place;
    node = Peek(place);
  }
  const auto same = [&](const BlockRequest& other) {
    return other.run == run_->id && other.place.ordinal == place.ordinal;
  };
  if (node.Has(wanted_columns_) || std::ranges::any_of(requests, same)) return 0;
  requests.push_back(RequestFor(place, levels_below > 0, std::move(node)));
  return levels_below > 0 ? place.bytes : EstimateFetchedBytes(place);
}

template <typename Decode>
Status RunCursor::LoadColumn(std::uint32_t column, Decode decode) {
  const auto block_bytes = [&] { return block_->StoredBytes() + block_->DecodedBytes(); };
  const std::size_t bytes_before = block_bytes();
  if (!block_->Has(column)) {
    const auto place = std::ranges::lower_bound(wanted_columns_, column);
    if (place == wanted_columns_.end() || *place != column) wanted_columns_.insert(place, column);
    const BlockRequest request = RequestFor(block_place_, false, {.data = block_});
    CB_TRY(reader_.Fetch({&request, 1}));
  }
  const Result<const format::DecodedColumn*> decoded = decode();
  if (caching_ == Caching::kUse && block_bytes() != bytes_before)
    reader_.cache().UpdateSize(address(), *block_);
  if (!decoded) return Fail(decoded.error());
  if ((*decoded)->kind() != schema_.columns[column].kind) return InconsistentRunError();
  columns_[column] = *decoded;
  return {};
}

Status RunCursor::DecodeKeys(format::DataBlock::RowRange rows) {
  if (rows.first >= keyed_rows_.first && rows.end <= keyed_rows_.end) return {};
  rows = block_->RowsAround(rows);
  for (const format::KeyPart& part : schema_.key) {
    if (part.column >= block_->columns()) return InconsistentRunError();
    CB_TRY(LoadColumn(part.column, [&] { return block_->DecodeRows(part.column, rows); }));
  }
  keyed_rows_ = rows;
  return {};
}

Result<const format::DecodedColumn*> RunCursor::Column(std::uint32_t column,
                                                       std::span<const std::uint32_t> rows) {
  if (column < block_->columns()) {
    const format::DataBlock::RowRange range{rows.front(), rows.back() + 1};
    CB_TRY(LoadColumn(column, [&] { return block_->DecodeRows(column, range); }));
  } else if (columns_[column] == nullptr) {
    const format::Column& added = schema_.columns[column];
    absent_columns_.push_back(
        format::DecodedColumn::Repeating(added.kind, added.Absent(), block_rows_));
    columns_[column] = absent_columns_.back().get();
  }
  return columns_[column];
}

Status RunCursor::Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) {
  for (const std::uint32_t column : columns) {
    if (columns_[column] == nullptr || !columns_[column]->TryAt(row_, row[column])) [[unlikely]]
      CB_TRY(ReadUndecoded(column, row[column]));
  }
  return {};
}

Status RunCursor::ReadUndecoded(std::uint32_t column, format::Value& value) {
  if (column >= block_->columns()) {
    value = schema_.columns[column].Absent();
    return {};
  }
  CB_TRY(LoadColumn(column, [&] { return block_->DecodeRow(column, row_); }));
  value = columns_[column]->At(row_);
  return {};
}

Status RunCursor::VisitAhead(const Lookahead& ahead,
                             const std::function<void(format::Row)>& visit) {
  const std::size_t first = ahead.forward ? row_ : row_ - std::min(row_, ahead.count);
  const std::size_t end = std::min(row_ + 1 + (ahead.forward ? ahead.count : 0), block_rows_);
  CB_TRY(DecodeKeys({first, end}));
  if (ahead.forward) return VisitRows(std::views::iota(row_ + 1, end), ahead, visit);
  return VisitRows(std::views::iota(first, row_) | std::views::reverse, ahead, visit);
}

std::string_view RunCursor::KeyAt(std::size_t row) {
  if (key_row_ == row) return key_;
  key_.clear();
  for (std::size_t part = 0; part < schema_.key.size(); ++part) {
    format::AppendKeyPart(key_, schema_, part, columns_[schema_.key[part].column]->At(row));
  }
  key_row_ = row;
  return key_;
}

// Each column is in another place in memory, so a later part is read only if it decides the order.
std::strong_ordering RunCursor::CompareKeyAt(std::size_t row, std::string_view key) {
  for (std::size_t part = 0; part < schema_.key.size(); ++part) {
    const format::Value value = columns_[schema_.key[part].column]->At(row);
    const std::strong_ordering order = format::CompareKeyPart(schema_, part, value, key, key_part_);
    if (std::is_neq(order)) return order;
  }
  return key.empty() ? std::strong_ordering::equal : std::strong_ordering::less;
}

std::size_t RunCursor::LowerBound(std::string_view key, std::size_t low, std::size_t high) {
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (std::is_lt(CompareKeyAt(middle, key))) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Result<std::uint64_t> RunCursor::Rank(std::string_view key) {
  if (key <= run_->first_key) return 0;
  CB_TRY(Seek(key));
  if (!valid_) return run_->entries;
  std::uint64_t rank = row_;
  for (const PathStep& step : path_) {
    for (std::size_t i = 0; i < step.index; ++i) rank += (*step.directory)[i].zone_map.entries;
  }
  return rank;
}

}  // namespace coldbase::db
