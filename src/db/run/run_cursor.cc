#include "db/run/run_cursor.h"

#include <algorithm>

#include "format/key.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kReadAheadBlocks = 32;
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
      read_ahead_(reader, run_->id) {}

Status RunCursor::Seek(std::string_view key) {
  valid_ = false;
  if (key > run_->last_key) return {};
  path_.clear();
  const auto choose = [&](const Directory& entries) {
    return FindFirstEndingAtOrAfter(entries, key);
  };
  CB_ASSIGN(const bool entered, Descend(choose, 0, true));
  if (!entered) return {};
  row_ = key.empty() ? 0 : LowerBound(key, 0, block_rows_);
  if (row_ == block_rows_) return InconsistentRunError();
  valid_ = true;
  return {};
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
  const std::size_t after = key.empty() ? block_rows_ : LowerBound(key, 0, block_rows_);
  if (after == 0) return InconsistentRunError();
  row_ = after - 1;
  valid_ = true;
  return {};
}

Status RunCursor::Next() { return ++row_ < block_rows_ ? Status() : EnterNeighbour(1); }

Status RunCursor::Prev() { return row_-- > 0 ? Status() : EnterNeighbour(-1); }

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
  row_ = direction > 0 ? 0 : block_rows_ - 1;
  valid_ = true;
  return {};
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
  if (!block_ || block_ordinal_ != place.ordinal) CB_TRY(EnterBlock(place, entries, direction));
  return true;
}

Status RunCursor::EnterBlock(const format::BlockHandle& place, std::uint64_t entries,
                             int direction) {
  CB_ASSIGN(Node node, LoadBlock(place, false, direction));
  if (!node.data || node.data->rows() != entries) return InconsistentRunError();
  block_ = std::move(node.data);
  block_ordinal_ = place.ordinal;
  block_rows_ = block_->rows();
  key_row_ = SIZE_MAX;
  columns_.assign(schema_.columns.size(), nullptr);
  for (const format::KeyPart& part : schema_.key) {
    Status decoded =
        part.column < block_->columns() ? DecodeColumn(part.column) : InconsistentRunError();
    if (!decoded) {
      block_.reset();
      return decoded;
    }
  }
  return {};
}

Result<Node> RunCursor::LoadBlock(const format::BlockHandle& place, bool directory, int direction) {
  const BlockAddress address{run_->id, BlockSpace::kRun, place.ordinal};
  if (caching_ == Caching::kUse) {
    if (Node node = reader_.cache().Find(address)) return node;
  }
  Node node;
  if (direction != 0) {
    CB_ASSIGN(node, LoadNeighbour(place, direction));
  } else if (node = read_ahead_.Take(place.ordinal); !node) {
    CB_ASSIGN(std::vector<Node> nodes, reader_.Fetch(run_->id, {&place, 1}, directory));
    node = std::move(nodes.front());
  }
  if (caching_ == Caching::kUse) reader_.cache().Insert(address, node);
  return node;
}

Result<Node> RunCursor::LoadNeighbour(const format::BlockHandle& place, int direction) {
  Node node = read_ahead_.Take(place.ordinal);
  if (!node) {
    ReadAhead::Places places{place};
    PlanReadAhead(places, direction);
    CB_ASSIGN(node, read_ahead_.Fetch(places));
  }
  // Background requests start only with the second neighbour, so a short scan makes none.
  if (!read_ahead_.busy() && ++neighbours_loaded_ > 1) {
    ReadAhead::Places places;
    PlanReadAhead(places, direction);
    if (!places.empty()) read_ahead_.Request(std::move(places));
  }
  return node;
}

// The read-ahead window doubles as a scan goes on, so a short range fetches little that it does not
// use.
void RunCursor::PlanReadAhead(ReadAhead::Places& places, int direction) {
  read_ahead_blocks_ = std::min(read_ahead_blocks_ * 2, kReadAheadBlocks);
  const Directory& siblings = *path_.back().directory;
  // If `places` is not empty, it is for ReadAhead::Fetch, which discards the blocks that are held.
  // So those blocks must be requested again.
  const bool replaces_held = !places.empty();
  std::uint64_t bytes = 0;
  for (std::size_t index = path_.back().index + direction;
       index < siblings.size() && places.size() < read_ahead_blocks_; index += direction) {
    const format::BlockHandle& place = siblings[index].place;
    if ((!replaces_held && read_ahead_.Holds(place.ordinal)) ||
        (unwanted_ && unwanted_(siblings[index].zone_map)) ||
        (caching_ == Caching::kUse &&
         reader_.cache().Peek({run_->id, BlockSpace::kRun, place.ordinal})))
      continue;
    bytes += place.bytes;
    if (bytes > kReadAheadBytes) break;
    places.push_back(place);
  }
}

void RunCursor::AddPrefetchRequest(std::string_view key,
                                   std::vector<BlockReader::PrefetchRequest>& requests) const {
  if (key > run_->last_key) return;
  BlockReader::PrefetchRequest request = BlockReader::PrefetchRequest::RootOf(*run_);
  for (std::uint32_t below = run_->height;; --below) {
    const Node node = reader_.cache().Peek({run_->id, BlockSpace::kRun, request.place.ordinal});
    if (!node) break;
    if (below == 0 || !node.directory) return;
    const std::size_t index = FindFirstEndingAtOrAfter(*node.directory, key);
    if (index == node.directory->size()) return;
    request = {run_->id, (*node.directory)[index].place, below > 1};
  }
  const auto same = [&](const auto& other) {
    return other.run == request.run && other.place.ordinal == request.place.ordinal;
  };
  if (std::ranges::none_of(requests, same)) requests.push_back(request);
}

Status RunCursor::DecodeColumn(std::uint32_t column) {
  const std::size_t bytes_before = block_->MemoryBytes();
  CB_ASSIGN(const format::DecodedColumn* decoded, block_->Decode(column));
  if (decoded->kind() != schema_.columns[column].kind) return InconsistentRunError();
  columns_[column] = decoded;
  // Decoding has made the block larger. Inserting it again updates the size that the cache counts.
  if (caching_ == Caching::kUse && block_->MemoryBytes() != bytes_before) {
    reader_.cache().Insert(address(), {.data = block_});
  }
  return {};
}

Result<const format::DecodedColumn*> RunCursor::Column(std::uint32_t column) {
  if (columns_[column] == nullptr) CB_TRY(DecodeColumn(column));
  return columns_[column];
}

Status RunCursor::Read(std::span<const std::uint32_t> columns, std::span<format::Value> row) {
  for (const std::uint32_t column : columns) {
    if (columns_[column] == nullptr) [[unlikely]] {
      if (column >= block_->columns()) {
        row[column] = schema_.columns[column].Absent();
        continue;
      }
      CB_TRY(DecodeColumn(column));
    }
    row[column] = columns_[column]->At(row_);
  }
  return {};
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

std::string_view RunCursor::key() { return KeyAt(row_); }

std::size_t RunCursor::CountBefore(std::string_view end, std::size_t max_rows) {
  const std::size_t high = std::min(row_ + max_rows, block_rows_);
  if (end.empty() || KeyAt(high - 1) < end) return high - row_;
  return LowerBound(end, row_, high) - row_;
}

std::size_t RunCursor::LowerBound(std::string_view key, std::size_t low, std::size_t high) {
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    if (KeyAt(middle) < key) {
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
