#include "store/sqlite_connection.h"

#include <sqlite3.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace coldbase::store {
namespace {

int WaitWhileBusy(void* deadline, int /*attempts*/) {
  if (static_cast<const Deadline*>(deadline)->Expired()) return 0;
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return 1;
}

ErrorCode Classify(int code) {
  switch (code) {
    case SQLITE_FULL:
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_NOMEM:
      return ErrorCode::kRefused;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // Our SQL is fixed, so the file's tables must be wrong.
      return ErrorCode::kCorrupt;
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
      return ErrorCode::kUnreachable;
    default:
      return ErrorCode::kInternal;
  }
}

SqliteConnection::Row ReadRow(sqlite3_stmt* statement) {
  SqliteConnection::Row row;
  for (int column = 0; column < sqlite3_column_count(statement); ++column) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
    const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement, column));
    row.push_back(bytes == nullptr ? std::string() : std::string(bytes, size));
  }
  return row;
}

// Ends a statement's read of the file, and its use of the caller's buffers.
struct ResetStatement {
  void operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
  }
};

struct RollBackIfOpen {
  void operator()(sqlite3* database) const {
    if (sqlite3_get_autocommit(database) != 0) return;
    sqlite3_exec(database, "ROLLBACK", nullptr, nullptr, nullptr);
  }
};

}  // namespace

Result<std::unique_ptr<SqliteConnection>> SqliteConnection::Open(const std::filesystem::path& file,
                                                                 bool create) {
  std::unique_ptr<SqliteConnection> connection(new SqliteConnection);
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
  // The leading directory keeps SQLite from reading a name such as ":memory:" as a command.
  const std::filesystem::path path = std::filesystem::path(".") / file;
  const int code = sqlite3_open_v2(path.c_str(), &connection->database_, flags, nullptr);
  if (code != SQLITE_OK) return connection->TranslateError(code);
  sqlite3_busy_handler(connection->database_, WaitWhileBusy, &connection->deadline_);
  return connection;
}

SqliteConnection::~SqliteConnection() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(database_);
}

Result<std::vector<SqliteConnection::Row>> SqliteConnection::Query(
    std::string_view sql, std::initializer_list<std::string_view> blobs) {
  CB_ASSIGN(sqlite3_stmt* const statement, Compile(sql));
  const std::unique_ptr<sqlite3_stmt, ResetStatement> reset(statement);
  int position = 0;
  for (const std::string_view blob : blobs) {
    // A null pointer would bind NULL.
    const char* bytes = blob.empty() ? "" : blob.data();
    const int code = sqlite3_bind_blob64(statement, ++position, bytes, blob.size(), SQLITE_STATIC);
    if (code != SQLITE_OK) return TranslateError(code);
  }
  std::vector<Row> rows;
  for (int code = sqlite3_step(statement); code != SQLITE_DONE; code = sqlite3_step(statement)) {
    if (code != SQLITE_ROW) return TranslateError(code);
    rows.push_back(ReadRow(statement));
  }
  return rows;
}

Status SqliteConnection::Transact(const std::function<Status()>& body) {
  CB_TRY(Query("BEGIN IMMEDIATE"));
  const std::unique_ptr<sqlite3, RollBackIfOpen> roll_back(database_);
  CB_TRY(body());
  CB_TRY(AllocatePages());
  return Commit();
}

// Preallocates the database file to the size that this transaction gives it. A commit writes only
// to the write-ahead log. If the database file could not then grow, no checkpoint could finish, and
// every later write would have to grow the log, even a write that deletes.
Status SqliteConnection::AllocatePages() {
  CB_ASSIGN(const auto pages, Query("PRAGMA page_count"));
  CB_ASSIGN(const auto page_size, Query("PRAGMA page_size"));
  int page_bytes = std::stoi(page_size.at(0).at(0));
  sqlite3_int64 file_bytes = std::stoll(pages.at(0).at(0)) * page_bytes;
  // SQLite acts on the hint only if the file has a chunk size.
  sqlite3_file_control(database_, "main", SQLITE_FCNTL_CHUNK_SIZE, &page_bytes);
  if (sqlite3_file_control(database_, "main", SQLITE_FCNTL_SIZE_HINT, &file_bytes) == SQLITE_OK)
    return {};
  disk_was_full_ = true;
  return Fail(ErrorCode::kRefused, "the disk is full, so the file cannot grow; free some space");
}

Status SqliteConnection::Commit() {
  const int code = sqlite3_exec(database_, "COMMIT", nullptr, nullptr, nullptr);
  if (code == SQLITE_OK) return {};
  Failure failure = TranslateError(code);
  // SQLITE_FULL and SQLITE_BUSY occur before the commit record is written. After any other error,
  // such as a failed sync, the record may be on disk and take effect at the next recovery.
  if (code != SQLITE_FULL && code != SQLITE_BUSY) failure.value().code = ErrorCode::kUnknownOutcome;
  return failure;
}

Result<sqlite3_stmt*> SqliteConnection::Compile(std::string_view sql) {
  if (const auto known = statements_.find(sql); known != statements_.end()) return known->second;
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v3(database_, sql.data(), static_cast<int>(sql.size()),
                                      SQLITE_PREPARE_PERSISTENT, &statement, nullptr);
  if (code != SQLITE_OK) return TranslateError(code);
  statements_.emplace(sql, statement);
  return statement;
}

Failure SqliteConnection::TranslateError(int code) {
  std::string message = sqlite3_errmsg(database_);
  const int system_error = sqlite3_system_errno(database_);
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error != 0) {
    message += ": " + std::generic_category().message(system_error);
  }
  disk_was_full_ = code == SQLITE_FULL;
  if (disk_was_full_) message += "; free some disk space";
  return Fail(Classify(code), std::move(message));
}

}  // namespace coldbase::store
