#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"

struct st_mysql;  // NOLINT(readability-identifier-naming): the connector's name.

namespace coldbase::sql {

enum class Tls : std::uint8_t { kOff, kPreferred, kRequired, kVerified };

// How to reach a server, as the mariadb client is told. What is not set comes from the groups
// [client] and [coldbase] of the option files.
struct Login {
  std::optional<std::string> defaults_file;  // In place of the usual option files.
  bool no_defaults = false;
  std::optional<std::string> host;
  unsigned port = 0;
  std::optional<std::string> socket;
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::optional<std::string> database;
  std::optional<Tls> tls;
  std::optional<std::string> authority_file;  // The certificates to trust, in PEM.
};

// Connects a handle that mysql_init has made.
Status LogIn(st_mysql* handle, const Login& login);

}  // namespace coldbase::sql
