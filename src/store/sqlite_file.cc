#include "store/sqlite_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>

namespace coldbase::store {
namespace {

constexpr std::string_view kApplicationId = "1131375716";  // "Cold" in ASCII.
constexpr std::string_view kFileVersion = "1";

Failure CannotUse(const std::filesystem::path& directory, std::error_code error) {
  return Fail(ErrorCode::kRefused,
              fmt::format("cannot use directory {}: {}", directory.string(), error.message()));
}

std::filesystem::path DirectoryOf(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

Status MakeDirectories(const std::filesystem::path& directory) {
  std::filesystem::path path;
  for (const std::filesystem::path& part : directory) {
    path /= part;
    std::error_code error;
    if (std::filesystem::create_directory(path, error)) CB_TRY(SyncDirectory(DirectoryOf(path)));
    if (error) return CannotUse(path, error);
  }
  return {};
}

// SQLite would let everyone read a file that it makes, and gives its log the mode of the file.
Status MakePrivateFile(const std::filesystem::path& file) {
  // Closing a descriptor drops all locks of this process on the file, so no other thread may get as
  // far as locking it before then.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (std::error_code error; std::filesystem::exists(file, error) || error) return {};
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return CannotUse(DirectoryOf(file), {errno, std::generic_category()});
  ::close(descriptor);
  return {};
}

// True for a store, false for a file with nothing in it, and an error for anything else.
Result<bool> HoldsStore(SqliteConnection& connection) {
  CB_ASSIGN(const auto rows, connection.Query(R"(
      SELECT application_id, user_version,
             (SELECT count(*) FROM sqlite_schema),
             (SELECT count(*) FROM sqlite_schema WHERE name = 'blocks'),
             (SELECT count(*) FROM sqlite_schema WHERE name = 'journal')
      FROM pragma_application_id, pragma_user_version)"));
  const SqliteConnection::Row& row = rows.at(0);
  if (row[0] == "0" && row[2] == "0") return false;
  if (row[0] != kApplicationId) {
    return Fail(ErrorCode::kAlreadyExists, "the file is a database that Coldbase did not make");
  }
  if (row[1] != kFileVersion) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("the file has layout version {}; upgrade Coldbase", row[1]));
  }
  if (row[3] == "0" || row[4] == "0") {
    return Fail(ErrorCode::kMissing, fmt::format("table {} is gone; restore the file from a backup",
                                                 row[3] == "0" ? "blocks" : "journal"));
  }
  return true;
}

Status CreateTables(SqliteConnection& connection) {
  CB_ASSIGN(const bool created_meanwhile, HoldsStore(connection));
  if (created_meanwhile) return {};
  // With row ids, the keys have an index of their own, and listing them reads no values.
  CB_TRY(
      connection.Query("CREATE TABLE blocks(key BLOB PRIMARY KEY NOT NULL, bytes BLOB NOT NULL)"));
  CB_TRY(
      connection.Query("CREATE TABLE journal(name BLOB PRIMARY KEY NOT NULL, tag BLOB NOT NULL, "
                       "body BLOB NOT NULL)"));
  CB_TRY(connection.Query(fmt::format("PRAGMA application_id = {}", kApplicationId)));
  CB_TRY(connection.Query(fmt::format("PRAGMA user_version = {}", kFileVersion)));
  return {};
}

// The log is what lets readers run beside a writer. SQLite does not wait for the lock that this
// change needs, so the waiting is done here.
Status UseWriteAheadLog(SqliteConnection& connection, Deadline deadline) {
  while (true) {
    const auto mode = connection.Query("PRAGMA journal_mode = WAL");
    if (mode && mode->at(0).at(0) == "wal") return {};
    if (mode) return Fail(ErrorCode::kUnsupported, "this file system cannot hold SQLite's log");
    if (!mode.Is(ErrorCode::kUnreachable) || deadline.Expired()) return Fail(mode.error());
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

Status SyncDirectory(const std::filesystem::path& directory) {
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return CannotUse(directory, {errno, std::generic_category()});
  const int error = ::fsync(descriptor) == 0 ? 0 : errno;
  ::close(descriptor);
  if (error != 0) return CannotUse(directory, {error, std::generic_category()});
  return {};
}

Result<std::unique_ptr<SqliteConnection>> FindStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline) {
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) {
    return Fail(ErrorCode::kMissing, "there is no such file; check its name");
  }
  CB_ASSIGN(auto connection, SqliteConnection::Open(file, /*create=*/false));
  connection->SetDeadline(deadline);
  CB_ASSIGN(const bool exists, HoldsStore(*connection));
  if (!exists) return Fail(ErrorCode::kMissing, "the file is empty; check its name");
  return connection;
}

Result<std::unique_ptr<SqliteConnection>> OpenStoreFile(const std::filesystem::path& file,
                                                        Deadline deadline) {
  CB_TRY(MakeDirectories(DirectoryOf(file)));
  CB_TRY(MakePrivateFile(file));
  CB_ASSIGN(auto connection, SqliteConnection::Open(file, /*create=*/true));
  connection->SetDeadline(deadline);
  CB_ASSIGN(const bool exists, HoldsStore(*connection));
  CB_TRY(connection->Query("PRAGMA synchronous = FULL"));
  // Zeroing deleted blocks would need as much free disk, for the log, as the delete gives back.
  CB_TRY(connection->Query("PRAGMA secure_delete = OFF"));
  CB_TRY(connection->Query("PRAGMA journal_size_limit = 16777216"));
  if (!exists) {
    CB_TRY(connection->Query("PRAGMA page_size = 8192"));
    CB_TRY(connection->Query("PRAGMA auto_vacuum = INCREMENTAL"));
  }
  CB_TRY(UseWriteAheadLog(*connection, deadline));
  if (!exists) CB_TRY(connection->Transact([&] { return CreateTables(*connection); }));
  CB_TRY(SyncDirectory(DirectoryOf(file)));
  return connection;
}

Result<std::unique_ptr<SqliteConnection>> PinStoreFile(const std::filesystem::path& file,
                                                       Deadline deadline) {
  CB_ASSIGN(auto writer, OpenStoreFile(file, deadline));
  CB_ASSIGN(auto reader, FindStoreFile(file, deadline));
  CB_TRY(reader->Query("BEGIN"));
  CB_TRY(reader->Query("SELECT count(*) FROM sqlite_schema"));
  // SQLite restarts the log, or shrinks the file, only when the whole log has been written back.
  // This commit changes nothing, but it is newer than the reader and so cannot be written back.
  CB_TRY(writer->Query(fmt::format("PRAGMA user_version = {}", kFileVersion)));
  return reader;
}

}  // namespace coldbase::store
