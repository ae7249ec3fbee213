#include "sql/login.h"

#include <fmt/core.h>
#include <mysql.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "base/text.h"
#include "base/text_file.h"

namespace coldbase::sql {
namespace {

constexpr unsigned kConnectSeconds = 10;

// As the mariadb client reads it: a comment starts at any # outside quotes.
std::string_view WithoutComment(std::string_view line) {
  char quote = '\0';
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quote == '\0') {
      if (line[i] == '#') return line.substr(0, i);
      if (line[i] == '"' || line[i] == '\'') quote = line[i];
    } else if (line[i] == '\\') {
      ++i;
    } else if (line[i] == quote) {
      quote = '\0';
    }
  }
  return line;
}

std::string CleanLine(std::string_view line) {
  if (line.starts_with('!')) return std::string(line);
  line = Trim(WithoutComment(line));
  const std::size_t name_end = std::min(line.find('='), line.size());
  return Lower(line.substr(0, name_end)).append(line.substr(name_end));
}

// The connector silently skips a file that it cannot open, and a group whose line has a byte order
// mark or capitals, and it takes a comment for a part of the value before it. So it gets a clean
// copy, in memory. Each file is read once: it may be a pipe.
Result<std::string> CleanCopy(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> copies;
  const std::scoped_lock lock(mutex);
  if (const auto known = copies.find(path); known != copies.end()) return known->second;

  CB_ASSIGN(const std::string text, ReadTextFile(path));
  std::string clean;
  for (const std::string& line : Split(text, '\n')) clean += CleanLine(line) + '\n';
  const int file = memfd_create("options", MFD_CLOEXEC);
  if (file < 0 || write(file, clean.data(), clean.size()) != std::ssize(clean)) {
    return Fail(ErrorCode::kInternal, "no memory for a copy of " + path);
  }
  return copies[path] = fmt::format("/proc/self/fd/{}", file);
}

const char* OrNull(const std::optional<std::string>& text) {
  return text ? text->c_str() : nullptr;
}

}  // namespace

Status LogIn(st_mysql* handle, const Login& login) {
  if (login.defaults_file) {
    CB_ASSIGN(const std::string copy, CleanCopy(*login.defaults_file));
    mysql_options(handle, MYSQL_READ_DEFAULT_FILE, copy.c_str());
  }
  if (!login.no_defaults) mysql_options(handle, MYSQL_READ_DEFAULT_GROUP, "coldbase");
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  const unsigned off = 0;
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &off);
  if (login.socket || login.port != 0) {
    const unsigned protocol = login.socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol);
  }
  const my_bool on = 1;
  if (login.tls > Tls::kOff) mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &on);
  if (login.tls == Tls::kVerified) mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
  if (login.tls > Tls::kOff && login.authority_file)
    mysql_options(handle, MYSQL_OPT_SSL_CA, login.authority_file->c_str());
  if (mysql_real_connect(handle, OrNull(login.host), OrNull(login.user), OrNull(login.password),
                         OrNull(login.database), login.port, OrNull(login.socket), 0) == nullptr ||
      mysql_set_character_set(handle, "utf8mb4") != 0) {
    return Fail(ErrorCode::kUnreachable,
                fmt::format("cannot connect: {}; check {}", mysql_error(handle),
                            login.tls ? "the URL, the account and its password"
                                      : "the option file, or -h, -P, -S, -u and -p"));
  }
  if (login.tls >= Tls::kRequired && mysql_get_ssl_cipher(handle) == nullptr) {
    return Fail(ErrorCode::kRefused,
                "the server offers no TLS, and the URL requires it; turn it on there");
  }
  // A new session would hold none of the old one's locks.
  const my_bool reconnect = 0;
  mysql_options(handle, MYSQL_OPT_RECONNECT, &reconnect);
  return {};
}

}  // namespace coldbase::sql
