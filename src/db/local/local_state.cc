#include "db/local/local_state.h"

#include <sys/stat.h>

#include "base/durable_file.h"
#include "base/log.h"
#include "base/random.h"
#include "format/record.h"

namespace coldbase::db {

namespace {

std::uint64_t HomeOf(const std::filesystem::path& file) {
  struct stat directory{};
  return stat(file.parent_path().c_str(), &directory) == 0 ? directory.st_ino : 0;
}

}  // namespace

Result<std::unique_ptr<LocalFile>> LocalFile::Open(std::filesystem::path path, bool renew_copies) {
  auto file = std::make_unique<LocalFile>();
  file->path_ = std::move(path);
  const std::uint64_t home = HomeOf(file->path_);
  const auto renew = [&](LocalState& state) { state = {.server = RandomId(), .home = home}; };
  std::optional<std::string> sealed;
  if (!file->path_.empty()) {
    CB_ASSIGN(sealed, ReadWholeFile(file->path_));
  }
  if (!sealed) {
    CB_TRY(file->Change(renew));
    return file;
  }
  auto state = format::UnsealRecord<LocalState>(format::Kind::kLocalFile, "", *sealed);
  if (!state) {
    return Fail(state.error().code,
                file->path_.string() + ": " + state.error().message +
                    "; restore the file, or remove it and start with hbase_shared=ON");
  }
  file->state_ = std::move(*state);
  const LocalState& found = file->state_;
  if (found.home == home) return file;
  // Changes that are still owed show a server that has moved after a crash.
  if (renew_copies && found.home != 0 && found.name_changes.empty()) {
    Log(LogLevel::kWarning, "the data directory is a copy, so this is a new server");
    CB_TRY(file->Change(renew));
  } else {
    if (found.home != 0)
      Log(LogLevel::kWarning,
          "the data directory has moved. If it is a copy and the original still runs, stop this "
          "server and delete coldbase.state and coldbase.prepared");
    static_cast<void>(file->Change([&](LocalState& moved) { moved.home = home; }, true));
  }
  return file;
}

LocalState LocalFile::Get() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

Status LocalFile::Change(const std::function<void(LocalState&)>& edit, bool insist) {
  const std::scoped_lock lock(mutex_);
  LocalState next = state_;
  edit(next);
  Status saved;
  if (!path_.empty())
    saved = ReplaceFile(path_, format::SealRecord(format::Kind::kLocalFile, "", next));
  if (saved || insist) state_ = std::move(next);
  return saved;
}

}  // namespace coldbase::db
