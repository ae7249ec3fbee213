#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "sql_client/login.h"
#include "sql_client/result_column.h"

namespace coldbase::sql {

using Value = std::optional<std::string_view>;
using Row = std::span<const Value>;

// A row that owns its values.
class Record {
 public:
  Record(Row row, std::shared_ptr<const std::vector<std::string>> names = nullptr);

  Value operator[](std::size_t column) const { return values_[column]; }
  std::vector<Value> values() const { return {values_.begin(), values_.end()}; }
  // NULL is empty, or zero.
  std::string Text(std::size_t column) const { return values_[column].value_or(""); }
  std::int64_t Number(std::size_t column) const;
  // Also null if there is no such column.
  Value Named(std::string_view name) const;

  bool operator==(const Record& other) const { return values_ == other.values_; }

 private:
  std::vector<std::optional<std::string>> values_;
  std::shared_ptr<const std::vector<std::string>> names_;
};

// A session on MariaDB or MySQL that changes no value on its way: text comes in its column's own
// character set, the time zone is UTC, and zero ids and odd dates are stored as given. It is in
// READ COMMITTED, with autocommit. It never reconnects. For one thread at a time.
class Connection {
 public:
  // While one exists, `check` runs as each statement is sent, and often until it starts
  // answering. If it fails, the statement is killed, and fails with that error unless it was done.
  // Ctrl-C always does that.
  class Watch {
   public:
    Watch(Connection& connection, std::function<Status()> check);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch() { connection_.checks_.pop_back(); }

   private:
    Connection& connection_;
  };

  // How long the server lets the session idle, or wait for a result to be read.
  static constexpr int kIdleSeconds = 7 * 24 * 3600;

  static Result<std::unique_ptr<Connection>> Open(const Login& login);
  // With the server's own settings, but for those that cut a result short. Any version will do.
  static Result<std::unique_ptr<Connection>> OpenAsItIs(const Login& login);
  explicit Connection(Login login);

  const Login& login() const { return login_; }
  // With what the option files have added. It has no host if the session is on a socket.
  Login Reached() const;
  bool is_mariadb() const;
  // As 101118.
  unsigned long version() const;
  unsigned long id() const;

  Status Run(const std::string& sql);
  // Streams the rows. An error from `visit` ends the statement.
  Status ForEach(const std::string& sql, const std::function<Status(Row)>& visit);
  Result<std::vector<Record>> Query(const std::string& sql);
  // Runs the statement, and gives only what its result is made of.
  Result<std::vector<ResultColumn>> Columns(const std::string& sql);
  // The first value of the first row. With none, or NULL, it is empty, or zero.
  Result<std::string> Text(const std::string& sql);
  Result<std::int64_t> Number(const std::string& sql);
  Result<bool> HasRows(const std::string& sql);
  // The first value of each row. NULL is empty.
  Result<std::vector<std::string>> Texts(const std::string& sql);

  // From any thread: ends the session at once, and with it the statement that another is reading.
  void Abort();

  // Of the last statement.
  std::uint64_t affected_rows() const;
  unsigned error_number() const;
  unsigned warning_count() const;

 private:
  static Result<std::unique_ptr<Connection>> Connect(const Login& login);
  Status Configure();
  Status Send(const std::string& sql);
  Status AwaitAnswer();
  void Kill();
  Failure LastError() const;

  const Login login_;
  const std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  std::vector<std::function<Status()>> checks_;
  std::shared_ptr<const std::vector<std::string>> column_names_;
};

// Rolls back unless it was committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection) : connection_(connection) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  Status Begin();
  // In REPEATABLE READ.
  Status BeginRepeatable();
  // Fails if it has been rolled back.
  Status Commit();
  void RollBack();
  bool open() const { return open_; }

 private:
  Connection& connection_;
  bool open_ = false;
};

}  // namespace coldbase::sql
