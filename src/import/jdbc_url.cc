#include "import/jdbc_url.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "base/text.h"
#include "hbase/uri.h"

namespace coldbase::imports {
namespace {

using cells::Invalid;
using sql::Tls;

constexpr std::uint16_t kUsualPort = 3306;
constexpr const char* kSystemAuthorities = "/etc/ssl/certs/ca-certificates.crt";

// These parameters tune the Java driver and affect no cell, so they are ignored.
constexpr auto kIgnoredParameters =
    std::to_array<std::string_view>({"allowmultiqueries",
                                     "autoreconnect",
                                     "autoreconnectforpools",
                                     "cacheprepstmts",
                                     "characterencoding",
                                     "charactersetresults",
                                     "connecttimeout",
                                     "defaultfetchsize",
                                     "donttrackopenresources",
                                     "failoverreadonly",
                                     "jdbccomplianttruncation",
                                     "maxreconnects",
                                     "nettimeoutforstreamingresults",
                                     "nullcatalogmeanscurrent",
                                     "permitmysqlscheme",
                                     "prepstmtcachesize",
                                     "prepstmtcachesqllimit",
                                     "rewritebatchedstatements",
                                     "servertimezone",
                                     "sockettimeout",
                                     "tcpkeepalive",
                                     "tcpnodelay",
                                     "transformedbitisboolean",
                                     "usecompression",
                                     "usecursorfetch",
                                     "usejdbccomplianttimezoneshift",
                                     "uselegacydatetimecode",
                                     "useserverprepstmts",
                                     "useunicode",
                                     "yearisdatetype"});

std::string Decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = 0;
    const char* const digits = text.data() + i + 1;
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain.push_back(escape ? static_cast<char>(byte) : text[i]);
    if (escape) i += 2;
  }
  return plain;
}

// The URL's parameters, by lower-case name. Each is removed when it is read, so those that remain
// are unknown.
class Parameters {
 public:
  explicit Parameters(std::string_view query) {
    bool after_password = false;
    for (const std::string& pair : Split(query, '&')) {
      const std::size_t equals = std::min(pair.find('='), pair.size());
      // Text without `=` may be the rest of a password that contains `&`, so never show it.
      const std::string name = equals == pair.size() ? "without a value" : pair.substr(0, equals);
      const std::string shown = std::exchange(after_password, Lower(name) == "password")
                                    ? "after the password, where & is written %26,"
                                    : name;
      if (!pair.empty())
        given_[Lower(name)] = {shown, Decoded(pair.substr(std::min(equals + 1, pair.size())))};
    }
    for (const std::string_view name : kIgnoredParameters) given_.erase(std::string(name));
  }

  std::optional<std::string> Take(const char* name) {
    const auto found = given_.extract(Lower(name));
    return found ? std::optional(found.mapped().second) : std::nullopt;
  }

  template <typename T>
  Result<std::optional<T>> Choose(const char* name, const std::map<std::string, T>& choices) {
    const std::optional<std::string> value = Take(name);
    if (!value) return std::nullopt;
    std::string word = Lower(*value);
    std::erase_if(word, [](char letter) { return letter == '_' || letter == '-'; });
    if (choices.contains(word)) return choices.at(word);
    return Invalid(
        fmt::format("the URL's {} takes one of {}", name,
                    Join(choices, ", ", [](const auto& choice) { return choice.first; })));
  }

  Result<std::optional<bool>> Flag(const char* name) {
    return Choose<bool>(name, {{"true", true}, {"yes", true}, {"false", false}, {"no", false}});
  }

  Status RefuseRest() const {
    if (given_.empty()) return {};
    return Fail(ErrorCode::kUnsupported,
                fmt::format("the URL's parameter {} is not supported; leave it out",
                            given_.begin()->second.first));
  }

 private:
  std::map<std::string, std::pair<std::string, std::string>> given_;
};

Result<Tls> ReadTls(Parameters& parameters, bool mariadb) {
  CB_ASSIGN(const auto mode, parameters.Choose<Tls>("sslMode", {{"disabled", Tls::kOff},
                                                                {"disable", Tls::kOff},
                                                                {"preferred", Tls::kPreferred},
                                                                {"required", Tls::kRequired},
                                                                {"trust", Tls::kRequired},
                                                                {"verifyca", Tls::kVerified},
                                                                {"verifyidentity", Tls::kVerified},
                                                                {"verifyfull", Tls::kVerified}}));
  CB_ASSIGN(const auto use, parameters.Flag("useSSL"));
  CB_ASSIGN(const auto require, parameters.Flag("requireSSL"));
  CB_ASSIGN(const auto verify, parameters.Flag("verifyServerCertificate"));
  CB_ASSIGN(const auto trust, parameters.Flag("trustServerCertificate"));
  if (mode) return *mode;
  if (use == false) return Tls::kOff;
  if (verify == true || (mariadb && use == true && trust != true)) return Tls::kVerified;
  return require == true || (mariadb && use == true) ? Tls::kRequired : Tls::kPreferred;
}

Status ReadParameters(std::string_view query, bool mariadb, Server& server, TextStyle& style) {
  Parameters parameters(query);
  sql::Login& login = server.login;
  login.user = parameters.Take("user");
  login.password = parameters.Take("password");
  login.socket = parameters.Take("localSocket");
  if (login.socket) login.host = "localhost";
  login.authority_file = parameters.Take("serverSslCert");
  CB_ASSIGN(login.tls, ReadTls(parameters, mariadb));
  // If no certificate authority is named, Connector/C 3.4 accepts a self-signed certificate.
  if (login.tls == Tls::kVerified && !login.authority_file)
    login.authority_file = kSystemAuthorities;
  login.tls_versions = parameters.Take("enabledTLSProtocols");
  CB_ASSIGN(const auto may_fetch_key, parameters.Flag("allowPublicKeyRetrieval"));
  // Without TLS, the connector asks the server for its RSA key whenever the account needs one.
  if (may_fetch_key == false && login.tls < Tls::kRequired) {
    return Fail(ErrorCode::kUnsupported,
                "the URL's allowPublicKeyRetrieval=false holds only where TLS is required; add "
                "sslMode=REQUIRED, or leave it out");
  }
  server.session_variables = parameters.Take("sessionVariables").value_or("");
  CB_ASSIGN(const auto tiny, parameters.Flag("tinyInt1isBit"));
  style.tiny_is_boolean = tiny.value_or(true);
  CB_ASSIGN(const auto zero, parameters.Choose<ZeroDates>("zeroDateTimeBehavior",
                                                          {{"converttonull", ZeroDates::kNull},
                                                           {"round", ZeroDates::kRound},
                                                           {"exception", ZeroDates::kRefuse}}));
  style.zero_dates = zero.value_or(ZeroDates::kNull);
  return parameters.RefuseRest();
}

}  // namespace

Status ReadJdbcUrl(std::string_view url, Server& server, TextStyle& style) {
  const bool mariadb = Lower(url).starts_with("jdbc:mariadb://");
  if (!mariadb && !Lower(url).starts_with("jdbc:mysql://")) {
    return Invalid(
        "--connect takes jdbc:mysql://HOST[:PORT]/DATABASE, or the same with jdbc:mariadb");
  }
  url.remove_prefix(url.find("//") + 2);
  // A `password=` that is not a parameter would become part of a name, which the server's error
  // messages quote.
  const std::string lower = Lower(url);
  const std::size_t secret = lower.find("password=");
  if (secret != std::string::npos &&
      (secret <= lower.find('?') ||
       (url[secret - 1] != '?' && url[secret - 1] != '&' && std::isalpha(url[secret - 1]) == 0))) {
    return Invalid("the URL's parameters start with ?, and have & between them");
  }
  const std::string_view index = url.substr(0, url.find('?'));
  const std::string_view authority = index.substr(0, index.find('/'));
  const auto endpoint =
      hbase::ParseEndpoint(authority.empty() ? "localhost" : authority, kUsualPort);
  if (!endpoint || authority.find_first_of(",@(") != std::string_view::npos) {
    return Invalid(
        "--connect takes one HOST[:PORT]; give the account with --username and --password-file");
  }
  sql::Login& login = server.login;
  login.no_defaults = true;
  login.host = endpoint->host;
  login.port = endpoint->port;
  if (index.size() > authority.size() + 1)
    login.database = Decoded(index.substr(authority.size() + 1));

  return ReadParameters(url.substr(std::min(index.size() + 1, url.size())), mariadb, server, style);
}

}  // namespace coldbase::imports
