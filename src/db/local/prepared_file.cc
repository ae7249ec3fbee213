#include "db/local/prepared_file.h"

#include <algorithm>
#include "base/durable_file.h"
#include "base/guard.h"
#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kAddress = "prepared";

Status WriteRecords(const std::filesystem::path& path, const auto& contents) {
  return ReplaceFile(path, format::SealRecord(format::Kind::kLocalFile, kAddress, contents));
}

}  // namespace

Result<std::unique_ptr<PreparedFile>> PreparedFile::Open(std::filesystem::path path) {
  auto file = std::make_unique<PreparedFile>();
  file->path_ = std::move(path);
  if (file->path_.empty()) return file;
  CB_ASSIGN(const auto sealed, ReadWholeFile(file->path_));
  if (sealed) {
    auto contents = format::UnsealRecord<Contents>(format::Kind::kLocalFile, kAddress, *sealed);
    if (!contents) return WithContext(file->path_.string(), contents.error());
    file->contents_ = std::move(*contents);
  }
  // Writing the file reserves its disk space, so that commits go on once the disk is full. If the
  // disk is full already, the first commit that needs the file reports that.
  static_cast<void>(WriteRecords(file->path_, file->contents_));
  for (PreparedRecord& record : file->contents_.records) record.decided |= record.tentative;
  return file;
}

bool PreparedFile::empty() const {
  const std::scoped_lock lock(mutex_);
  return contents_.records.empty();
}

std::vector<PreparedRecord> PreparedFile::Records(bool decided) const {
  const std::scoped_lock lock(mutex_);
  std::vector<PreparedRecord> found;
  for (const PreparedRecord& record : contents_.records) {
    if (record.decided == decided) found.push_back(record);
  }
  return found;
}

std::optional<PreparedRecord> PreparedFile::Find(std::uint64_t id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(contents_.records, id, &PreparedRecord::id);
  if (found == contents_.records.end()) return std::nullopt;
  return *found;
}

void PreparedFile::Add(PreparedRecord record) {
  const std::scoped_lock lock(mutex_);
  unsaved_ids_.insert(record.id);
  contents_.records.push_back(std::move(record));
  ++changes_;
}

void PreparedFile::Decide(std::uint64_t id, bool commit) {
  const std::scoped_lock lock(mutex_);
  for (PreparedRecord& record : contents_.records) {
    if (record.id != id || record.decided) continue;
    record.decided = true;
    record.commit = commit;
    ++changes_;
  }
}

void PreparedFile::Confirm(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  for (PreparedRecord& record : contents_.records) {
    if (record.id == id && std::exchange(record.tentative, false)) ++changes_;
  }
}

void PreparedFile::Remove(std::uint64_t id) {
  const std::scoped_lock lock(mutex_);
  unsaved_ids_.erase(id);
  changes_ += std::erase_if(contents_.records, [&](const auto& record) { return record.id == id; });
}

Status PreparedFile::SaveThrough(std::uint64_t id) {
  {
    const std::scoped_lock lock(mutex_);
    if (!unsaved_ids_.contains(id)) return {};
  }
  return Save();
}

Status PreparedFile::Save() {
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = changes_;
  saved_.wait(lock, [&] { return saved_changes_ >= wanted || !saving_; });
  if (saved_changes_ >= wanted) return {};
  const Contents contents = contents_;
  const std::uint64_t changes = changes_;
  saving_ = true;
  lock.unlock();
  const Status written = CatchExceptions([&] { return WriteRecords(path_, contents); });
  lock.lock();
  saving_ = false;
  if (written) {
    saved_changes_ = changes;
    for (const PreparedRecord& record : contents.records) unsaved_ids_.erase(record.id);
  }
  lock.unlock();
  saved_.notify_all();
  return written;
}

}  // namespace coldbase::db
