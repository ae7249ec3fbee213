// One connection to an SQLite file, with failures as Results.
#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace coldbase::store {

// Not thread-safe.
class SqliteConnection {
 public:
  using Row = std::vector<std::string>;

  static Result<std::unique_ptr<SqliteConnection>> Open(const std::filesystem::path& file,
                                                        bool create);
  SqliteConnection(const SqliteConnection&) = delete;
  SqliteConnection& operator=(const SqliteConnection&) = delete;
  ~SqliteConnection();

  // Bounds every later wait for another connection's lock.
  void SetDeadline(Deadline deadline) { deadline_ = deadline; }

  // Runs one statement with `blobs` as its parameters. The statement is compiled once and kept.
  Result<std::vector<Row>> Query(std::string_view sql,
                                 std::initializer_list<std::string_view> blobs = {});

  // Runs `body` in a write transaction, and commits if it succeeds. After any error other than
  // kUnknownOutcome, the file is unchanged.
  Status Transact(const std::function<Status()>& body);

  // Whether the last failure was for want of disk space. Such a failure changes nothing.
  bool disk_was_full() const { return disk_was_full_; }

 private:
  SqliteConnection() = default;

  Result<sqlite3_stmt*> Compile(std::string_view sql);
  Status AllocatePages();
  Status Commit();
  Failure TranslateError(int code);

  sqlite3* database_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
  Deadline deadline_ = Deadline::After({});
  bool disk_was_full_ = false;
};

}  // namespace coldbase::store
