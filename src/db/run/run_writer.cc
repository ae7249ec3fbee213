#include "db/run/run_writer.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "base/crash_point.h"
#include "format/key.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kSendBytes = std::size_t{1} << 20;
constexpr std::size_t kDirectoryBytes = std::size_t{256} << 10;

}  // namespace

void UnsentBlocks::Add(const BlockAddress& address, std::string_view sealed) {
  AppendChunks(chunks_, address, sealed);
  bytes_ += sealed.size();
}

void UnsentBlocks::Take(UnsentBlocks& other) {
  std::ranges::move(other.chunks_, std::back_inserter(chunks_));
  bytes_ += other.bytes_;
  other = {};
}

bool UnsentBlocks::IsFullBatch() const { return bytes_ >= kSendBytes; }

Status UnsentBlocks::Send(store::Store& store, const Settings& settings) {
  if (chunks_.empty()) return {};
  CB_TRY(PutChunks(store, settings, chunks_));
  CrashPoint("blocks-written");
  *this = {};
  return {};
}

RunWriter::RunWriter(store::Store& store, const Settings& settings, format::Schema schema,
                     ReservedId id)
    : store_(store),
      settings_(settings),
      schema_(std::move(schema)),
      builder_(schema_, settings.page_bytes),
      full_(schema_, settings.page_bytes) {
  run_.id = id.id;
  run_.lease = std::move(id.lease);
  run_.distinct.resize(schema_.key.size());
}

Status RunWriter::Add(std::string_view key, format::Row row, bool deleted) {
  std::size_t common_parts = 0;
  if (empty()) {
    run_.first_key = key;
  } else if (key > run_.last_key) {
    common_parts = format::CommonKeyParts(schema_, run_.last_key, key);
  } else {
    return Fail(ErrorCode::kInternal, "keys reached a run out of order");
  }
  for (std::size_t part = common_parts; part < run_.distinct.size(); ++part) ++run_.distinct[part];
  run_.last_key = key;
  ++run_.entries;
  run_.tombstones += deleted ? 1 : 0;
  builder_.Add(row, deleted);
  if (!builder_.Full()) return {};
  CB_TRY(encoding_.Await());
  std::swap(builder_, full_);
  encoding_.Start(settings_.pool, [this]() -> Status {
    CloseDataBlock();
    return unsent_.IsFullBatch() ? SendInBackground() : Status();
  });
  return {};
}

Status RunWriter::SendInBackground() {
  CB_TRY(sending_.Await());
  sending_.Start(settings_.pool, [this, blocks = std::exchange(unsent_, {})]() mutable {
    return blocks.Send(store_, settings_);
  });
  return {};
}

void RunWriter::CloseDataBlock() {
  format::DirectoryEntry entry;
  const format::EncodedBlock block = full_.Finish(entry.zone_map);
  entry.place = QueueBlock(block.kind, block.payload);
  for (const auto& [column, payload] : block.columns) {
    entry.place.bytes += Queue({run_.id, BlockSpace::kRun, entry.place.ordinal, column},
                               format::Kind::kColumn, payload);
  }
  for (std::size_t depth = 0;; ++depth) {
    if (depth == levels_.size()) levels_.emplace_back();
    Level& level = levels_[depth];
    level.bytes += entry.zone_map.MemoryBytes();
    level.entries.push_back(std::move(entry));
    const bool full = level.entries.size() >= settings_.directory_entries ||
                      (level.entries.size() > 1 && level.bytes >= kDirectoryBytes);
    if (!full) break;
    entry = WriteDirectory(level.entries);
    level = Level();
  }
}

format::DirectoryEntry RunWriter::WriteDirectory(const Directory& entries) {
  format::DirectoryEntry parent;
  parent.place = QueueBlock(format::Kind::kDirectoryBlock, format::EncodeDirectory(entries));
  for (const format::DirectoryEntry& entry : entries) parent.zone_map.Extend(entry.zone_map);
  return parent;
}

format::BlockHandle RunWriter::QueueBlock(format::Kind kind, std::string_view payload) {
  const BlockAddress address{run_.id, BlockSpace::kRun, next_ordinal_++};
  return {address.number, Queue(address, kind, payload)};
}

std::size_t RunWriter::Queue(const BlockAddress& address, format::Kind kind,
                             std::string_view payload) {
  const std::string sealed = format::Seal(kind, address.Key(), payload);
  unsent_.Add(address, sealed);
  stored_bytes_ += sealed.size();
  return sealed.size();
}

Result<Run> RunWriter::Finish(UnsentBlocks* later) {
  CB_TRY(encoding_.Await());
  std::swap(builder_, full_);
  if (full_.rows() > 0) CloseDataBlock();
  // A finished writer may be kept for a long time, so free its buffers.
  builder_ = format::DataBlockBuilder(schema_, settings_.page_bytes);
  full_ = format::DataBlockBuilder(schema_, settings_.page_bytes);
  CB_TRY(sending_.Await());
  // The open directories are copied, not closed, so that later blocks still fill them.
  std::optional<format::DirectoryEntry> root;
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    Directory entries = levels_[depth].entries;
    if (root) entries.push_back(*root);
    if (entries.empty()) continue;
    const bool needs_parent = entries.size() > 1 || depth + 1 < levels_.size();
    root = needs_parent ? WriteDirectory(entries) : entries.front();
    run_.height = depth + (needs_parent ? 1 : 0);
  }
  if (!root) return Fail(ErrorCode::kInternal, "a run was finished with no entries");
  run_.root_ordinal = root->place.ordinal;
  run_.root_bytes = root->place.bytes;
  run_.stored_bytes = stored_bytes_;
  if (later == nullptr) {
    CB_TRY(unsent_.Send(store_, settings_));
  } else {
    later->Take(unsent_);
    if (later->IsFullBatch()) CB_TRY(later->Send(store_, settings_));
  }
  return run_;
}

}  // namespace coldbase::db
