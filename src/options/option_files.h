// The mariadb client's option files, read by MariaDB's own parser, which is linked in.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"

namespace coldbase::options {

// Which files and groups to read, as the client's flags of these names say.
struct Search {
  std::optional<std::string> defaults_file;
  std::optional<std::string> defaults_extra_file;
  std::optional<std::string> defaults_group_suffix;

  auto operator<=>(const Search&) const = default;
};

enum class Protocol : std::uint8_t { kAny, kTcp, kSocket };

// The values of MySQL's ssl-mode, in its order.
enum class SslMode : std::uint8_t { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };

// The options that bear on a connection, by the client's names. Unset if no file has them.
struct ClientOptions {
  using Text = std::optional<std::string>;

  Text host, socket, user, password, database;
  bool ask_password = false;  // The last `password` had no value.
  unsigned port = 0;
  Protocol protocol = Protocol::kAny;
  unsigned connect_timeout = 0;
  bool compress = false;
  bool secure_auth = false;
  Text init_command, default_character_set, default_auth, plugin_dir, server_public_key_path;

  // As in the mariadb client, naming a certificate, a key, a cipher or the like also turns TLS on.
  bool ssl = true;
  std::optional<bool> ssl_verify_server_cert;
  std::optional<SslMode> ssl_mode;
  Text ssl_ca, ssl_capath, ssl_cert, ssl_key, ssl_cipher, ssl_crl, ssl_crlpath, ssl_fp, ssl_fplist;
  Text tls_version;
};

// Reads the mariadb client's groups, and [coldbase]. This refuses whatever the client refuses, and
// also a TLS option that the client would ignore with a warning. The parser prints syntax errors to
// standard error. A file may be a pipe, which can be read only once, so call this once for each
// search. Not thread-safe.
Result<ClientOptions> ReadOptionFiles(const Search& search);

}  // namespace coldbase::options
