#include "mariadb/workarounds/backup_links.h"

#include <fmt/core.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/crash_point.h"
#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "mariadb/server.h"
#include "store/sqlite_file.h"

namespace coldbase::mariadb {
namespace {

namespace fs = std::filesystem;

// mariadb-backup copies the files that start with "aws-kms-key" while commits are blocked, so they
// match InnoDB's data. The AWS plugin reads only those that go on with a dot and two numbers.
constexpr std::string_view kBackupPrefix = "aws-kms-key-";
// The embedded store may be large, so it is copied earlier, while commits go on: an .ARM file is
// copied even without an .frm file, and is no table to the server. What changes meanwhile is in the
// store's log, which is copied with the other files.
constexpr const char* kStoreInBackup = "mysql/coldbase_store.ARM";

constexpr const char* kStoreFile = "coldbase.sqlite";
constexpr const char* kStoreLog = "coldbase.sqlite-wal";
constexpr const char* kStateFile = "coldbase.state";
constexpr const char* kPreparedFile = "coldbase.prepared";
constexpr const char* kHistoryFiles = "coldbase.history";
constexpr const char* kLeaseFile = "coldbase.lease";
// The lease is renewed even while commits are blocked. A lease that is newer than the copied store
// would make the restored server think that its store had gone back in time. So the backup gets a
// copy of the lease from when the backup started.
constexpr const char* kLeaseAtStart = "coldbase.lease.backup";
// The restored coldbase.state has this name while the other files are being moved into place.
constexpr const char* kRestoringState = "coldbase.state.restoring";

fs::path InDataDirectory(std::string_view name) { return fs::path(mysql_real_data_home) / name; }

fs::path NameInBackup(std::string_view name) {
  return InDataDirectory(fmt::format("{}{}", kBackupPrefix, name));
}

bool IsRegularFile(const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); }

std::vector<std::string> NamesStartingWith(std::string_view prefix) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(mysql_real_data_home)) {
    if (std::string name = entry.path().filename(); name.starts_with(prefix))
      names.push_back(std::move(name));
  }
  return names;
}

// Returns the names of the files and links that start with kBackupPrefix, without that prefix.
std::vector<std::string> FilesNamedForBackup() {
  std::vector<std::string> names = NamesStartingWith(fmt::format("{}coldbase.", kBackupPrefix));
  for (std::string& name : names) name.erase(0, kBackupPrefix.size());
  return names;
}

// Turns the exceptions of std::filesystem into errors.
template <typename Work>
Status CatchFileErrors(Work work) {
  return CatchExceptions([work]() -> Status {
    try {
      return work();
    } catch (const fs::filesystem_error& error) {
      return Fail(ErrorCode::kRefused, error.what());
    }
  });
}

// Null unless a backup of the embedded store is running. The server runs one backup at a time.
std::unique_ptr<store::SqliteConnection> pinned_store;

Status RemoveLinks() {
  pinned_store.reset();
  std::vector<fs::path> links{InDataDirectory(kStoreInBackup)};
  for (const std::string& name : FilesNamedForBackup()) links.push_back(NameInBackup(name));
  for (const fs::path& link : links) {
    if (fs::is_symlink(link)) fs::remove(link);
  }
  fs::remove(InDataDirectory(kLeaseAtStart));
  return {};
}

Status MakeLinks(Deadline deadline) {
  CB_TRY(RemoveLinks());
  // mariadb-backup skips a link to a file that is not there when its turn comes.
  for (const char* name : {kStateFile, kPreparedFile}) fs::create_symlink(name, NameInBackup(name));
  for (const std::string& name : NamesStartingWith(kHistoryFiles))
    fs::create_symlink(name, NameInBackup(name));
  CB_ASSIGN(const auto lease, ReadWholeFile(InDataDirectory(kLeaseFile)));
  if (lease) {
    CB_TRY(ReplaceFile(InDataDirectory(kLeaseAtStart), *lease));
    fs::create_symlink(kLeaseAtStart, NameInBackup(kLeaseFile));
  }
  if (!fs::exists(InDataDirectory(kStoreFile))) return {};

  // SQLite keeps its log beside the real file, which an operator may have linked to another disk.
  const fs::path file = fs::canonical(InDataDirectory(kStoreFile));
  auto pinned = store::PinStoreFile(file, deadline);
  if (!pinned) return WithContext(file.string(), pinned.error());
  pinned_store = std::move(*pinned);
  fs::create_symlink(file, InDataDirectory(kStoreInBackup));
  fs::create_symlink(file.string() + "-wal", NameInBackup(kStoreLog));
  return {};
}

Status CheckLinks() {
  if (!pinned_store && fs::exists(InDataDirectory(kStoreFile)))
    return Fail(ErrorCode::kRefused, "the embedded store was created while the backup ran");
  if (!fs::is_symlink(NameInBackup(kStateFile)))
    return Fail(ErrorCode::kRefused, "the links to the engine's files were removed");
  return {};
}

// The store that was in the data directory may hold rows that the backup lacks, so it is kept.
void SetAsideOldStore() {
  const fs::path file = InDataDirectory(kStoreFile);
  const fs::path log = InDataDirectory(kStoreLog);
  fs::path kept;
  for (int number = 1; kept.empty() || fs::exists(kept); ++number)
    kept = fmt::format("{}.before-restore-{}", file.string(), number);
  // The log goes first, so that a start after a crash here picks the same name.
  if (fs::exists(log)) fs::rename(log, kept.string() + "-wal");
  fs::remove(file.string() + "-shm");
  if (!fs::exists(file)) return;
  fs::rename(file, kept);
  Log(LogLevel::kWarning,
      fmt::format("the embedded store from before the restore is kept as {}; delete it, and its "
                  "-wal file, when you no longer need it",
                  kept.string()));
}

// Removes what an earlier server has left in the data directory.
Status BeginRestore() {
  const bool has_store = IsRegularFile(InDataDirectory(kStoreInBackup));
  if (has_store != IsRegularFile(NameInBackup(kStoreLog))) {
    return Fail(ErrorCode::kMissing,
                fmt::format("{} is missing, so the embedded store is incomplete. Restore a backup "
                            "that includes the whole database `mysql`",
                            has_store ? NameInBackup(kStoreLog).string() : kStoreInBackup));
  }
  if (has_store) SetAsideOldStore();
  for (const char* name : {kPreparedFile, kLeaseFile, "coldbase.position"})
    fs::remove(InDataDirectory(name));
  CB_TRY(SyncDirectory(mysql_real_data_home));
  fs::rename(NameInBackup(kStateFile), InDataDirectory(kRestoringState));
  return SyncDirectory(mysql_real_data_home);
}

void MoveIntoPlace(const fs::path& restored, std::string_view name) {
  if (!IsRegularFile(restored)) return;
  // Only the owner may change the mode, and the server may reach the file through its group.
  std::error_code ignored;
  fs::permissions(restored, fs::perms::owner_read | fs::perms::owner_write, ignored);
  fs::rename(restored, InDataDirectory(name));
  CrashPoint("backup-file-restored");
}

Status FinishRestore() {
  MoveIntoPlace(InDataDirectory(kStoreInBackup), kStoreFile);
  for (const std::string& name : FilesNamedForBackup()) MoveIntoPlace(NameInBackup(name), name);
  CB_TRY(SyncDirectory(InDataDirectory(kStoreInBackup).parent_path()));
  CB_TRY(SyncDirectory(mysql_real_data_home));
  MoveIntoPlace(InDataDirectory(kRestoringState), kStateFile);
  Log(LogLevel::kInfo, "restored the engine's files from a backup made by mariadb-backup");
  return SyncDirectory(mysql_real_data_home);
}

}  // namespace

Status MakeBackupLinks(Deadline deadline) {
  return CatchFileErrors([deadline] { return MakeLinks(deadline); });
}

Status CheckBackupLinks() { return CatchFileErrors(CheckLinks); }

Status RemoveBackupLinks() { return CatchFileErrors(RemoveLinks); }

Status RestoreBackupFiles() {
  const Status restored = CatchFileErrors([]() -> Status {
    CB_TRY(RemoveLinks());
    if (IsRegularFile(NameInBackup(kStateFile))) CB_TRY(BeginRestore());
    return fs::exists(InDataDirectory(kRestoringState)) ? FinishRestore() : Status();
  });
  if (!restored) return WithContext("cannot restore the backup's files", restored.error());
  return {};
}

}  // namespace coldbase::mariadb
