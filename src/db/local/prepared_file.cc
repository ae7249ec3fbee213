#include "db/local/prepared_file.h"

#include "base/durable_file.h"
#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kAddress = "prepared";

}  // namespace

Result<std::unique_ptr<PreparedFile>> PreparedFile::Open(std::filesystem::path path) {
  auto file = std::make_unique<PreparedFile>();
  file->path_ = std::move(path);
  if (file->path_.empty()) return file;
  CB_ASSIGN(const auto sealed, ReadWholeFile(file->path_));
  if (!sealed) return file;
  auto contents = format::UnsealRecord<Contents>(format::Kind::kLocalFile, kAddress, *sealed);
  if (!contents) return Within(file->path_.string(), contents.error());
  file->contents_ = std::move(*contents);
  for (PreparedRecord& record : file->contents_.records) record.decided |= record.tentative;
  return file;
}

std::vector<PreparedRecord> PreparedFile::records() const {
  const std::scoped_lock lock(mutex_);
  return contents_.records;
}

void PreparedFile::Add(PreparedRecord record) {
  const std::scoped_lock lock(mutex_);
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
  changes_ += std::erase_if(contents_.records, [&](const auto& record) { return record.id == id; });
}

Status PreparedFile::Save() {
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = changes_;
  lock.unlock();
  const std::scoped_lock saving(save_mutex_);
  if (saved_changes_ >= wanted) return {};
  lock.lock();
  const Contents contents = contents_;
  const std::uint64_t changes = changes_;
  lock.unlock();
  CB_TRY(ReplaceFile(path_, format::SealRecord(format::Kind::kLocalFile, kAddress, contents)));
  saved_changes_ = changes;
  return {};
}

}  // namespace coldbase::db
