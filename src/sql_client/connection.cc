#include "sql_client/connection.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "base/text.h"

namespace coldbase::sql {
namespace {

constexpr int kCheckEveryMs = 25;
constexpr unsigned kMySqlLockNotFree = 3572;

// These override any server default that could truncate a result or time out a long copy.
constexpr std::string_view kSettings =
    "character_set_results = NULL, time_zone = '+00:00', autocommit = 1, completion_type = 0, "
    "sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, "
    "sql_auto_is_null = 0, unique_checks = 1, foreign_key_checks = 1";
constexpr std::string_view kMariaDbSettings =
    "max_statement_time = 0, idle_transaction_timeout = 0, idle_write_transaction_timeout = 0, "
    "idle_readonly_transaction_timeout = 0, in_predicate_conversion_threshold = 0, "
    "query_cache_type = 0, explicit_defaults_for_timestamp = 1, alter_algorithm = 'DEFAULT' "
    "/*M!110602 , innodb_snapshot_isolation = 0 */";
constexpr std::string_view kMySqlSettings =
    "max_execution_time = 0, information_schema_stats_expiry = 0, "
    "range_optimizer_max_mem_size = 0";

ErrorCode ErrorCodeFor(unsigned number) {
  switch (number) {
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK:
    case kMySqlLockNotFree:
      return ErrorCode::kLockTimeout;
    case ER_TABLE_CANT_HANDLE_FT:
    case ER_TABLE_CANT_HANDLE_SPKEYS:
    case ER_CHECK_NOT_IMPLEMENTED:
    case ER_ILLEGAL_HA_CREATE_OPTION:
    case ER_NOT_SUPPORTED_YET:
    case ER_TOO_LONG_KEY:
      return ErrorCode::kUnsupported;
    case ER_DUP_ENTRY:
      return ErrorCode::kDuplicateKey;
    case ER_TABLE_DEF_CHANGED:
      return ErrorCode::kTableChanged;
    case ER_NO_SUCH_TABLE:
    case ER_BAD_DB_ERROR:
      return ErrorCode::kNoSuchTable;
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
      return ErrorCode::kUnknownOutcome;
    default:
      return ErrorCode::kRefused;
  }
}

std::map<std::string, std::string> ReadOtherTlsOptions(MYSQL* handle) {
  constexpr auto kNames = std::to_array<std::pair<mysql_option, const char*>>({
      {MYSQL_OPT_SSL_CAPATH, "ssl-capath"},
      {MYSQL_OPT_SSL_CERT, "ssl-cert"},
      {MYSQL_OPT_SSL_KEY, "ssl-key"},
      {MYSQL_OPT_SSL_CIPHER, "ssl-cipher"},
      {MYSQL_OPT_SSL_CRL, "ssl-crl"},
      {MYSQL_OPT_SSL_CRLPATH, "ssl-crlpath"},
      {MARIADB_OPT_TLS_PEER_FP, "ssl-fp"},
      {MARIADB_OPT_TLS_PEER_FP_LIST, "ssl-fplist"},
      {MARIADB_OPT_TLS_VERSION, "tls-version"},
  });
  std::map<std::string, std::string> given;
  for (const auto& [option, name] : kNames) {
    const char* value = nullptr;
    mysql_get_option(handle, option, static_cast<void*>(&value));
    if (value != nullptr && *value != '\0') given[name] = value;
  }
  return given;
}

}  // namespace

Record::Record(Row row, std::shared_ptr<const std::vector<std::string>> names)
    : values_(row.begin(), row.end()), names_(std::move(names)) {}

std::int64_t Record::Number(std::size_t column) const {
  return ParseInteger(Text(column)).value_or(0);
}

Value Record::Named(std::string_view name) const {
  const auto found = std::ranges::find_if(
      *names_, [&](const std::string& column) { return SameIgnoringCase(column, name); });
  return found == names_->end() ? std::nullopt : (*this)[found - names_->begin()];
}

Connection::Watch::Watch(Connection& connection, std::function<Status()> check)
    : connection_(connection) {
  connection_.checks_.push_back(std::move(check));
}

Connection::Connection(Login login)
    : login_(std::move(login)), handle_(mysql_init(nullptr), mysql_close) {}

Result<std::unique_ptr<Connection>> Connection::Connect(const Login& login) {
  auto connection = std::make_unique<Connection>(login);
  if (!connection->handle_) return Fail(ErrorCode::kInternal, "out of memory");
  CB_TRY(LogIn(connection->handle_.get(), login));
  return connection;
}

Result<std::unique_ptr<Connection>> Connection::Open(const Login& login) {
  CB_ASSIGN(auto connection, Connect(login));
  CB_TRY(connection->Configure());
  return connection;
}

Result<std::unique_ptr<Connection>> Connection::OpenWithServerDefaults(const Login& login) {
  CB_ASSIGN(auto connection, Connect(login));
  CB_TRY(connection->Run(
      fmt::format("SET SESSION wait_timeout = {0}, net_write_timeout = {0}, autocommit = 1, "
                  "sql_big_selects = 1, max_error_count = 65535, "
                  "sql_select_limit = 18446744073709551615 {1}",
                  kIdleSeconds,
                  connection->is_mariadb() ? ", max_statement_time = 0"
                                           : "/*!50708 , max_execution_time = 0 */")));
  return connection;
}

Status Connection::Configure() {
  if (version() < (is_mariadb() ? 100600 : 80000)) {
    return Fail(ErrorCode::kUnsupported,
                fmt::format("the server is version {}; upgrade to MariaDB 10.6 or MySQL 8.0",
                            mysql_get_server_info(handle_.get())));
  }
  // Keep the modes that change parsing, so that a condition that the user gave means what it does
  // in the user's own session.
  CB_ASSIGN(const std::string default_mode, Text("SELECT @@sql_mode LIMIT 1"));
  std::string mode = "NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES";
  for (const char* flag : {"ANSI_QUOTES", "PIPES_AS_CONCAT"}) {
    if (Contains(default_mode, flag)) mode.append(",").append(flag);
  }
  CB_TRY(Run(fmt::format(
      "SET SESSION sql_mode = '{0}', wait_timeout = {1}, net_write_timeout = {1}, {2}, {3}", mode,
      kIdleSeconds, kSettings, is_mariadb() ? kMariaDbSettings : kMySqlSettings)));
  return Run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

Login Connection::EffectiveLogin() const {
  MYSQL* const handle = handle_.get();
  const auto text = [](const char* value) {
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  };
  my_bool verifies = 0;
  mysql_get_option(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  const Tls tls = verifies != 0 ? Tls::kVerified : Tls::kRequired;
  return {
      .host = Contains(mysql_get_host_info(handle), "TCP/IP") ? text(handle->host) : std::nullopt,
      .port = handle->port,
      .user = text(handle->user),
      .password = text(handle->passwd),
      .tls = mysql_get_ssl_cipher(handle) == nullptr ? Tls::kOff : tls,
      .authority_file = text(handle->options.ssl_ca),
      .tls_options = ReadOtherTlsOptions(handle)};
}

bool Connection::is_mariadb() const { return mariadb_connection(handle_.get()) != 0; }
unsigned long Connection::version() const { return mysql_get_server_version(handle_.get()); }
unsigned long Connection::id() const { return mysql_thread_id(handle_.get()); }
std::uint64_t Connection::affected_rows() const { return mysql_affected_rows(handle_.get()); }
unsigned Connection::error_number() const { return mysql_errno(handle_.get()); }
unsigned Connection::warning_count() const { return mysql_warning_count(handle_.get()); }

Failure Connection::LastError() const {
  const ErrorCode code = ErrorCodeFor(error_number());
  return Fail(code, fmt::format("{} (error {}){}", mysql_error(handle_.get()), error_number(),
                                code == ErrorCode::kUnknownOutcome
                                    ? "; no row is lost, so run again when the server is back"
                                    : ""));
}

void Connection::KillQuery() {
  // KILL needs a second session. If that fails, the statement simply runs to completion.
  Connection other(login_);
  if (!other.handle_ || !LogIn(other.handle_.get(), login_)) return;
  mysql_query(other.handle_.get(), fmt::format("KILL QUERY {}", id()).c_str());
}

void Connection::Abort() {
  shutdown(mysql_get_socket(handle_.get()), SHUT_RDWR);
  KillQuery();
}

Status Connection::AwaitAnswer() {
  pollfd socket{.fd = mysql_get_socket(handle_.get()), .events = POLLIN};
  while (true) {
    for (const auto& check : checks_) CB_TRY(check());
    if (poll(&socket, 1, kCheckEveryMs) > 0) return {};
    CB_TRY(CheckInterrupt());
  }
}

Status Connection::Send(const std::string& sql) {
  if (mysql_send_query(handle_.get(), sql.data(), sql.size()) != 0) return LastError();
  const Status awaited = AwaitAnswer();
  if (!awaited) KillQuery();
  if (mysql_read_query_result(handle_.get()) == 0) return {};
  return awaited ? LastError() : Fail(awaited.error());
}

Status Connection::ForEach(const std::string& sql, const std::function<Status(Row)>& visit) {
  CB_TRY(Send(sql));
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_use_result(handle_.get()),
                                                                mysql_free_result);
  if (!result) return error_number() == 0 ? Status() : LastError();
  std::vector<std::string> names;
  while (const MYSQL_FIELD* field = mysql_fetch_field(result.get()))
    names.emplace_back(field->name);
  std::vector<Value> values(names.size());
  column_names_ = std::make_shared<const std::vector<std::string>>(std::move(names));

  while (char* const* row = mysql_fetch_row(result.get())) {
    const unsigned long* lengths = mysql_fetch_lengths(result.get());
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = row[i] == nullptr ? Value() : std::string_view(row[i], lengths[i]);
    }
    if (Status visited = visit(values); !visited) {
      KillQuery();
      return visited;
    }
  }
  if (error_number() == 0) return {};
  CB_TRY(CheckInterrupt());
  return LastError();
}

Status Connection::Run(const std::string& sql) {
  return ForEach(sql, [](Row /*row*/) { return Status(); });
}

Result<std::vector<Record>> Connection::Query(const std::string& sql) {
  std::vector<Record> records;
  CB_TRY(ForEach(sql, [&](Row row) {
    records.emplace_back(row, column_names_);
    return Status();
  }));
  return records;
}

Result<std::vector<ResultColumn>> Connection::Columns(const std::string& sql) {
  CB_TRY(Send(sql));
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_use_result(handle_.get()),
                                                                mysql_free_result);
  if (!result && error_number() != 0) return LastError();
  std::vector<ResultColumn> columns;
  while (const MYSQL_FIELD* field = result ? mysql_fetch_field(result.get()) : nullptr)
    columns.push_back(ResultColumn::From(*field));
  return columns;
}

Result<std::string> Connection::Text(const std::string& sql) {
  CB_ASSIGN(const auto records, Query(sql));
  return records.empty() ? "" : records.front().Text(0);
}

Result<std::int64_t> Connection::Number(const std::string& sql) {
  CB_ASSIGN(const auto records, Query(sql));
  return records.empty() ? 0 : records.front().Number(0);
}

Result<bool> Connection::HasRows(const std::string& sql) {
  CB_ASSIGN(const auto records, Query(sql + " LIMIT 1"));
  return !records.empty();
}

Result<std::vector<std::string>> Connection::Texts(const std::string& sql) {
  CB_ASSIGN(const auto records, Query(sql));
  std::vector<std::string> texts;
  texts.reserve(records.size());
  for (const Record& record : records) texts.push_back(record.Text(0));
  return texts;
}

Status Transaction::Begin() {
  open_ = true;
  return connection_.Run("START TRANSACTION");
}

Status Transaction::BeginRepeatableRead() {
  CB_TRY(connection_.Run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"));
  return Begin();
}

Status Transaction::Commit() {
  if (!open_) return Fail(ErrorCode::kInternal, "the transaction has ended already");
  CB_TRY(connection_.Run("COMMIT"));
  open_ = false;
  return {};
}

void Transaction::RollBack() {
  // Ignore a failure: if the session is lost, the server has rolled back already.
  if (std::exchange(open_, false)) static_cast<void>(connection_.Run("ROLLBACK"));
}

}  // namespace coldbase::sql
