#include "db/local/local_state.h"

#include "base/durable_file.h"
#include "base/random.h"
#include "format/record.h"

namespace coldbase::db {

Result<std::unique_ptr<LocalFile>> LocalFile::Open(std::filesystem::path path) {
  auto file = std::make_unique<LocalFile>();
  file->path_ = std::move(path);
  std::optional<std::string> sealed;
  if (!file->path_.empty()) {
    CB_ASSIGN(sealed, ReadWholeFile(file->path_));
  }
  if (!sealed) {
    CB_TRY(file->Change([](LocalState& state) { state.server = RandomId(); }));
    return file;
  }
  auto state = format::UnsealRecord<LocalState>(format::Kind::kLocalFile, "", *sealed);
  if (!state) {
    return Fail(
        state.error().code,
        file->path_.string() + ": " + state.error().message +
            "; restore the file, or remove it, start the server, and run `coldbase takeover`");
  }
  file->state_ = std::move(*state);
  return file;
}

LocalState LocalFile::Get() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Status LocalFile::Change(const std::function<void(LocalState&)>& edit, Durability durability) {
  const std::scoped_lock lock(mutex_);
  LocalState next = state_;
  edit(next);
  Status saved;
  if (!path_.empty() && durability != Durability::kLater)
    saved = ReplaceFile(path_, format::SealRecord(format::Kind::kLocalFile, "", next));
  if (saved || durability == Durability::kBestEffort) state_ = std::move(next);
  return saved;
}

}  // namespace coldbase::db
