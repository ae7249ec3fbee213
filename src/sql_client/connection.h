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
  // These return an empty string or zero for NULL.
  std::string Text(std::size_t column) const { return values_[column].value_or(""); }
  std::int64_t Number(std::size_t column) const;
  // Returns the value of the column with this name. The result is nullopt if the value is NULL or
  // there is no such column.
  Value Named(std::string_view name) const;

  bool operator==(const Record& other) const { return values_ == other.values_; }

 private:
  std::vector<std::optional<std::string>> values_;
  std::shared_ptr<const std::vector<std::string>> names_;
};

// A session on MariaDB or MySQL that transfers values unchanged: text arrives in its column's own
// character set, the time zone is UTC, and zero AUTO_INCREMENT values and invalid dates are stored
// as given. The session uses READ COMMITTED and autocommit, and never reconnects. Not thread-safe.
class Connection {
 public:
  // While a Watch exists, `check` runs when each statement is sent, and repeatedly until the server
  // starts to answer. If `check` fails, the statement is killed and fails with that error, unless
  // it had already finished. Ctrl-C has the same effect even without a Watch.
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
  // Like Open, but keeps the server's default settings, except those that truncate a result.
  // Accepts any server version.
  static Result<std::unique_ptr<Connection>> OpenWithServerDefaults(const Login& login);
  explicit Connection(Login login);

  const Login& login() const { return login_; }
  // Returns the login that was actually used, including what the option files added. It has no host
  // if the session uses a Unix socket.
  Login EffectiveLogin() const;
  bool is_mariadb() const;
  // The server's version as a number, such as 101118 for 10.11.18.
  unsigned long version() const;
  unsigned long id() const;

  Status Run(const std::string& sql);
  // Calls `visit` for each row as it arrives. If `visit` fails, the statement is killed and that
  // error is returned.
  Status ForEach(const std::string& sql, const std::function<Status(Row)>& visit);
  Result<std::vector<Record>> Query(const std::string& sql);
  // Runs the statement, and returns only the metadata of its result.
  Result<std::vector<ResultColumn>> Columns(const std::string& sql);
  // These return the first value of the first row. If there is no row, or the value is NULL, they
  // return an empty string or zero.
  Result<std::string> Text(const std::string& sql);
  Result<std::int64_t> Number(const std::string& sql);
  Result<bool> HasRows(const std::string& sql);
  // Returns the first value of each row. NULL becomes an empty string.
  Result<std::vector<std::string>> Texts(const std::string& sql);

  // Closes the session at once, which ends any statement that another thread is waiting for. Any
  // thread may call this.
  void Abort();

  // These describe the last statement.
  std::uint64_t affected_rows() const;
  unsigned error_number() const;
  unsigned warning_count() const;

 private:
  static Result<std::unique_ptr<Connection>> Connect(const Login& login);
  Status Configure();
  Status Send(const std::string& sql);
  Status AwaitAnswer();
  void KillQuery();
  Failure LastError() const;

  const Login login_;
  const std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  std::vector<std::function<Status()>> checks_;
  std::shared_ptr<const std::vector<std::string>> column_names_;
};

// A transaction that is rolled back on destruction unless it was committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection) : connection_(connection) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  Status Begin();
  // Begins a transaction in REPEATABLE READ.
  Status BeginRepeatableRead();
  // Fails if the transaction has been rolled back.
  Status Commit();
  void RollBack();
  bool open() const { return open_; }

 private:
  Connection& connection_;
  bool open_ = false;
};

}  // namespace coldbase::sql
