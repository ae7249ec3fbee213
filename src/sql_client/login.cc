#include "sql_client/login.h"

#include <errmsg.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysql/plugin_auth.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "options/option_files.h"

namespace coldbase::sql {
namespace {

using options::ClientOptions;
using options::SslMode;

constexpr unsigned kConnectSeconds = 10;
// The client of MariaDB 11.4 and later, which comes with this connector, checks the server's
// certificate unless it is told not to.
constexpr bool kClientVerifiesByDefault = MARIADB_PACKAGE_VERSION_ID >= 30400;
constexpr const char* kRequireTlsPlugin = "coldbase_require_tls";

// Reads the option files that the login selects. The result is cached, because a file may be a
// pipe, which can be read only once, and because the user should be asked for the password only
// once.
Result<ClientOptions> OptionsFromFiles(const Login& login) {
  if (login.no_defaults) return ClientOptions();
  static std::mutex mutex;
  static std::map<options::Search, ClientOptions> known;
  const std::scoped_lock lock(mutex);
  const options::Search search{login.defaults_file, login.defaults_extra_file,
                               login.defaults_group_suffix};
  if (!known.contains(search)) {
    CB_ASSIGN(const ClientOptions read, options::ReadOptionFiles(search));
    known.emplace(search, read);
  }
  ClientOptions& found = known.at(search);
  if (found.ask_password && !login.password) {
    const char* const typed = getpass("Enter password: ");  // NOLINT(concurrency-mt-unsafe)
    found.password = typed == nullptr ? "" : typed;
    found.ask_password = false;
  }
  return found;
}

// The option files, overridden by what the login sets.
Result<ClientOptions> MergeOptions(const Login& login) {
  CB_ASSIGN(ClientOptions merged, OptionsFromFiles(login));
  if (login.host) merged.host = login.host;
  if (login.user) merged.user = login.user;
  if (login.password) merged.password = login.password;
  if (login.database) merged.database = login.database;
  if (login.authority_file) merged.ssl_ca = login.authority_file;
  if (login.tls_versions) merged.tls_version = login.tls_versions;
  if (login.port != 0) {
    merged.port = login.port;
    merged.protocol = options::Protocol::kTcp;
  }
  if (login.socket) {
    merged.socket = login.socket;
    merged.protocol = options::Protocol::kSocket;
  }
  return merged;
}

bool HasText(const ClientOptions::Text& text) { return text && !text->empty(); }

bool NamesAuthority(const ClientOptions& given) {
  return HasText(given.ssl_ca) || HasText(given.ssl_capath);
}

bool NamesFingerprint(const ClientOptions& given) {
  return HasText(given.ssl_fp) || HasText(given.ssl_fplist);
}

Result<Tls> TlsFromSslMode(const ClientOptions& given, SslMode mode) {
  if (mode >= SslMode::kVerifyCa && !NamesAuthority(given)) {
    return Fail(ErrorCode::kInvalidArgument,
                "an ssl-mode that verifies needs an authority; set ssl-ca or ssl-capath");
  }
  if (mode == SslMode::kVerifyIdentity || given.ssl_verify_server_cert == true)
    return Tls::kVerified;
  if (mode == SslMode::kDisabled) return Tls::kOff;
  // The connector checks the certificate against an authority whenever one is named.
  return mode == SslMode::kPreferred ? Tls::kPreferred : Tls::kRequired;
}

Result<Tls> TlsFromOptions(const ClientOptions& given) {
  if (given.ssl_mode) return TlsFromSslMode(given, *given.ssl_mode);
  if (!given.ssl) {
    return given.ssl_verify_server_cert == true && !kClientVerifiesByDefault ? Tls::kVerified
                                                                             : Tls::kOff;
  }
  // Without a certificate authority or a fingerprint, the connector verifies the server by means of
  // the password. Over TCP it needs one of the three.
  const bool can_verify = NamesAuthority(given) || NamesFingerprint(given) ||
                          HasText(given.password) || given.protocol != options::Protocol::kTcp;
  if (given.ssl_verify_server_cert.value_or(kClientVerifiesByDefault && can_verify))
    return Tls::kVerified;
  return Tls::kPreferred;
}

// If the list names no version that the connector knows, the connector allows every version. So
// refuse such a list.
Status CheckTlsVersions(const std::string& versions) {
  const auto is_named = [&](const char* version) { return Contains(versions, version); };
  if (std::ranges::any_of(std::array{"TLSv1.0", "TLSv1.1", "TLSv1.2", "TLSv1.3"}, is_named))
    return {};
  return Fail(ErrorCode::kInvalidArgument,
              "the list of TLS versions names none that is known; write it as TLSv1.2,TLSv1.3");
}

const char* OrNull(const ClientOptions::Text& text) { return text ? text->c_str() : nullptr; }

void SetText(MYSQL* handle, mysql_option option, const ClientOptions::Text& text) {
  if (text) mysql_options(handle, option, text->c_str());
}

void SetFlag(MYSQL* handle, mysql_option option, bool on) {
  const my_bool flag = on ? 1 : 0;
  mysql_options(handle, option, &flag);
}

void SetNumber(MYSQL* handle, mysql_option option, unsigned number) {
  mysql_options(handle, option, &number);
}

// Unless it verifies the certificate, the connector logs in without TLS when the server offers
// none. To prevent that, we make this function its first authentication plugin. If the server
// offers no TLS, the plugin fails before anything is sent. Otherwise its empty reply starts TLS,
// and the server then asks for the account's real plugin.
int StartTlsOrFail(MYSQL_PLUGIN_VIO* channel, MYSQL* handle) {
  if ((handle->server_capabilities & CLIENT_SSL) == 0 ||
      channel->write_packet(channel, nullptr, 0) != 0 || mysql_get_ssl_cipher(handle) == nullptr)
    return CR_ERROR;
  mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, nullptr);
  return CR_OK;
}

// This mirrors a struct of mysql/client_plugin.h. That header cannot be included, because Debian
// omits a header that it needs.
struct AuthenticationPlugin {
  static constexpr int kType = 2;

  st_mysql_client_plugin header;
  int (*authenticate_user)(MYSQL_PLUGIN_VIO*, MYSQL*);
  void* hash_password_bin;  // From Connector/C 3.4 on. Only verification uses it.
};

void RequireTlsBeforeLogin(MYSQL* handle) {
  static AuthenticationPlugin plugin{
      .header = {.type = AuthenticationPlugin::kType,
                 .interface_version = MARIADB_PACKAGE_VERSION_ID >= 30400 ? 0x0101 : 0x0100,
                 .name = kRequireTlsPlugin},
      .authenticate_user = StartTlsOrFail};
  // The connector keeps the first registration, and ignores later ones.
  mysql_client_register_plugin(handle, &plugin.header);
  mysql_options(handle, MYSQL_DEFAULT_AUTH, kRequireTlsPlugin);
  // If the server announces no plugins, the connector would skip the default plugin. Forbid all
  // others.
  mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, kRequireTlsPlugin);
}

Status SetTlsOptions(MYSQL* handle, const ClientOptions& given, Tls tls) {
  SetFlag(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, tls == Tls::kVerified);
  if (tls == Tls::kOff) return {};
  SetFlag(handle, MYSQL_OPT_SSL_ENFORCE, true);
  SetText(handle, MYSQL_OPT_SSL_CA, given.ssl_ca);
  SetText(handle, MYSQL_OPT_SSL_CAPATH, given.ssl_capath);
  SetText(handle, MYSQL_OPT_SSL_CERT, given.ssl_cert);
  SetText(handle, MYSQL_OPT_SSL_KEY, given.ssl_key);
  SetText(handle, MYSQL_OPT_SSL_CIPHER, given.ssl_cipher);
  SetText(handle, MYSQL_OPT_SSL_CRL, given.ssl_crl);
  SetText(handle, MYSQL_OPT_SSL_CRLPATH, given.ssl_crlpath);
  SetText(handle, MARIADB_OPT_TLS_PEER_FP, given.ssl_fp);
  SetText(handle, MARIADB_OPT_TLS_PEER_FP_LIST, given.ssl_fplist);
  if (HasText(given.tls_version)) CB_TRY(CheckTlsVersions(given.tls_version.value_or("")));
  SetText(handle, MARIADB_OPT_TLS_VERSION, given.tls_version);
  if (tls == Tls::kRequired) RequireTlsBeforeLogin(handle);
  return {};
}

void SetOtherOptions(MYSQL* handle, const ClientOptions& given) {
  SetNumber(handle, MYSQL_OPT_CONNECT_TIMEOUT,
            given.connect_timeout == 0 ? kConnectSeconds : given.connect_timeout);
  SetNumber(handle, MYSQL_OPT_LOCAL_INFILE, 0);
  if (given.protocol != options::Protocol::kAny) {
    const bool tcp = given.protocol == options::Protocol::kTcp;
    SetNumber(handle, MYSQL_OPT_PROTOCOL, tcp ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  }
  if (given.compress) mysql_options(handle, MYSQL_OPT_COMPRESS, nullptr);
  SetFlag(handle, MYSQL_SECURE_AUTH, given.secure_auth);
  SetText(handle, MYSQL_INIT_COMMAND, given.init_command);
  // This character set applies only to the account's name. LogIn sets the session's character set
  // afterwards.
  SetText(handle, MYSQL_SET_CHARSET_NAME, given.default_character_set);
  if (HasText(given.default_auth)) SetText(handle, MYSQL_DEFAULT_AUTH, given.default_auth);
  if (HasText(given.plugin_dir)) SetText(handle, MYSQL_PLUGIN_DIR, given.plugin_dir);
  SetText(handle, MYSQL_SERVER_PUBLIC_KEY, given.server_public_key_path);
}

// The connector's error for an unreadable TLS file does not name the file. After a TLS failure,
// this check finds the file and names it.
Status CheckTlsFilesReadable(const ClientOptions& given) {
  for (const auto& [option, path] : {std::pair{"ssl-ca", given.ssl_ca},
                                     {"ssl-cert", given.ssl_cert},
                                     {"ssl-key", given.ssl_key}}) {
    if (!HasText(path) || access(OrNull(path), R_OK) == 0) continue;
    const std::string reason = std::generic_category().message(errno);
    return Fail(ErrorCode::kUnreachable,
                fmt::format("cannot connect: the {} file {} cannot be read: {}", option,
                            OrNull(path), reason));
  }
  return {};
}

}  // namespace

Status LogIn(st_mysql* handle, const Login& login) {
  CB_ASSIGN(const ClientOptions given, MergeOptions(login));
  CB_ASSIGN(const Tls tls, login.tls ? Result<Tls>(*login.tls) : TlsFromOptions(given));
  SetOtherOptions(handle, given);
  CB_TRY(SetTlsOptions(handle, given, tls));
  const bool connected =
      mysql_real_connect(handle, OrNull(given.host), OrNull(given.user), OrNull(given.password),
                         OrNull(given.database), given.port, OrNull(given.socket), 0) != nullptr;
  const bool offers_no_tls =
      handle->server_capabilities != 0 && (handle->server_capabilities & CLIENT_SSL) == 0;
  if (tls >= Tls::kRequired &&
      (connected ? mysql_get_ssl_cipher(handle) == nullptr : offers_no_tls)) {
    return Fail(ErrorCode::kRefused,
                fmt::format("the server offers no TLS, and {}; turn it on there, or {}",
                            login.tls ? "the URL requires it" : "the client's options require it",
                            login.tls        ? "change the URL"
                            : given.ssl_mode ? "change ssl-mode"
                                             : "set skip-ssl-verify-server-cert"));
  }
  if (!connected && mysql_errno(handle) == CR_SSL_CONNECTION_ERROR)
    CB_TRY(CheckTlsFilesReadable(given));
  if (!connected || mysql_set_character_set(handle, "utf8mb4") != 0) {
    return Fail(ErrorCode::kUnreachable,
                fmt::format("cannot connect: {}; check {}", mysql_error(handle),
                            login.tls ? "the URL, the account and its password"
                                      : "the option file, or -h, -P, -S, -u and -p"));
  }
  // Never reconnect: a new session would silently lack the old session's locks.
  SetFlag(handle, MYSQL_OPT_RECONNECT, false);
  return {};
}

}  // namespace coldbase::sql
