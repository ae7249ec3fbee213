#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/result.h"

struct st_mysql;  // NOLINT(readability-identifier-naming): the connector's name.

namespace coldbase::sql {

// kPreferred uses TLS if the server offers it. kVerified also checks the server's name.
enum class Tls : std::uint8_t { kOff, kPreferred, kRequired, kVerified };

// How to reach a server, in the terms of the mariadb client. Members that are not set come from the
// client's groups and [coldbase] in the option files.
struct Login {
  std::optional<std::string> defaults_file;        // In place of the usual option files.
  std::optional<std::string> defaults_extra_file;  // In addition to the usual option files.
  std::optional<std::string> defaults_group_suffix;
  bool no_defaults = false;
  std::optional<std::string> host;
  unsigned port = 0;
  std::optional<std::string> socket;
  std::optional<std::string> user;
  std::optional<std::string> password;
  std::optional<std::string> database;
  std::optional<Tls> tls;
  std::optional<std::string> authority_file;  // The certificates to trust, in PEM.
  std::optional<std::string> tls_versions;    // As "TLSv1.2,TLSv1.3".
  // The other TLS options in use, keyed by their names in the mariadb client, such as ssl-cert.
  // Only Connection::EffectiveLogin sets this member.
  std::map<std::string, std::string> tls_options;
};

// Connects a handle from mysql_init. If TLS is required and the server does not offer it, neither
// the user name nor the password is sent.
Status LogIn(st_mysql* handle, const Login& login);

}  // namespace coldbase::sql
