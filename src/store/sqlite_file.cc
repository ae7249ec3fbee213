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

#include "base/durable_file.h"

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

// Creates the file with mode 0600, because SQLite would make it readable by everyone. SQLite gives
// its write-ahead log the same mode as the file.
Status MakePrivateFile(const std::filesystem::path& file) {
  // Closing any descriptor of a file drops all of this process's POSIX locks on it. The mutex keeps
  // other threads from opening and locking the new file until our descriptor is closed.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (std::error_code error; std::filesystem::exists(file, error) || error) return {};
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) return CannotUse(DirectoryOf(file), {errno, std::generic_category()});
  ::close(descriptor);
  return {};
}

// Returns true for a store, false for an empty database, and an error for anything else.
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
  // In a table with row ids, the keys have a separate index, so listing the keys reads no values.
  CB_TRY(
      connection.Query("CREATE TABLE blocks(key BLOB PRIMARY KEY NOT NULL, bytes BLOB NOT NULL)"));
  CB_TRY(
      connection.Query("CREATE TABLE journal(name BLOB PRIMARY KEY NOT NULL, tag BLOB NOT NULL, "
                       "body BLOB NOT NULL)"));
  CB_TRY(connection.Query(fmt::format("PRAGMA application_id = {}", kApplicationId)));
  CB_TRY(connection.Query(fmt::format("PRAGMA user_version = {}", kFileVersion)));
  return {};
}

// Switches to WAL mode, which lets readers run concurrently with a writer. SQLite does not call the
// busy handler for the lock that the switch needs, so this function retries by itself.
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
  // SQLite restarts the log, or shrinks the file, only when the whole log has been checkpointed.
  // The next commit changes nothing, but it is newer than the reader's snapshot, so it cannot be
  // checkpointed while the reader is open.
  CB_TRY(writer->Query(fmt::format("PRAGMA user_version = {}", kFileVersion)));
  return reader;
}

}  // namespace coldbase::store
