#include "hbase/security.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <map>
#include <utility>

#include "base/bytes.h"
#include "base/text.h"

namespace coldbase::hbase {
namespace {

constexpr auto kParameterNames = std::to_array<std::string_view>(
    {"server_principal", "master_principal", "zookeeper_principal", "keytab", "principal",
     "ticket_cache", "protection", "tls", "zookeeper_tls", "tls_ca", "tls_cert", "tls_key"});

// A mistyped URI may hold a password. So `problem` must never quote a value, or a parameter name
// that we do not know.
Failure BadQuery(std::string_view problem) {
  return Fail(ErrorCode::kInvalidArgument, fmt::format("in the HBase URI, {}", problem));
}

std::optional<std::string> PercentDecoded(std::string_view text) {
  std::string value;
  while (!text.empty()) {
    auto byte = static_cast<std::uint8_t>(text.front());
    text.remove_prefix(1);
    if (byte == '%') {
      if (text.size() < 2) return std::nullopt;
      const char* const end = text.data() + 2;
      if (std::from_chars(text.data(), end, byte, 16).ptr != end) return std::nullopt;
      text.remove_prefix(2);
    }
    if (std::iscntrl(byte) != 0) return std::nullopt;
    value.push_back(static_cast<char>(byte));
  }
  return value;
}

class Parameters {
 public:
  Status Add(std::string_view text) {
    const std::size_t equals = std::min(text.find('='), text.size());
    const std::string_view name = text.substr(0, equals);
    if (std::ranges::find(kParameterNames, name) == kParameterNames.end()) {
      return BadQuery("a parameter is unknown; the choices are " + Join(kParameterNames, ", "));
    }
    if (equals + 1 >= text.size()) return BadQuery(fmt::format("{} needs a value", name));
    auto value = PercentDecoded(text.substr(equals + 1));
    if (!value) {
      return BadQuery(fmt::format("{} has a control character or a stray %; write % as %25", name));
    }
    if (!values_.emplace(name, std::move(*value)).second) {
      return BadQuery(fmt::format("{} is given twice", name));
    }
    return {};
  }

  bool Has(std::string_view name) const { return values_.contains(name); }

  std::string Text(std::string_view name, std::string_view fallback = {}) const {
    return Has(name) ? values_.at(name) : std::string(fallback);
  }

  // MariaDB changes its working directory, so a relative path would be misleading and is refused.
  Result<std::string> ReadPath(std::string_view name, std::string_view fallback = {}) const {
    if (!Has(name) || values_.at(name).starts_with('/')) return Text(name, fallback);
    return BadQuery(fmt::format("{} takes the path of a file, starting with /", name));
  }

  Result<bool> ReadFlag(std::string_view name, bool fallback) const {
    const std::string value = Text(name, fallback ? "on" : "off");
    if (value == "on" || value == "off") return value == "on";
    return BadQuery(fmt::format("{} takes on or off", name));
  }

  // Fails if any of `names` is given while its prerequisite, which `what` describes, is not `met`.
  Status CheckPrerequisite(std::initializer_list<std::string_view> names, bool met,
                           std::string_view what) const {
    for (const std::string_view name : names) {
      if (Has(name) && !met) return BadQuery(fmt::format("{} needs {}", name, what));
    }
    return {};
  }

 private:
  std::map<std::string_view, std::string> values_;
};

Status ReadKerberos(const Parameters& given, Security& security) {
  const bool for_hbase = given.Has("server_principal");
  CB_TRY(
      given.CheckPrerequisite({"master_principal", "protection"}, for_hbase, "server_principal"));
  CB_TRY(given.CheckPrerequisite({"keytab", "ticket_cache"},
                                 for_hbase || given.Has("zookeeper_principal"),
                                 "server_principal, such as hbase/_HOST@REALM"));
  CB_TRY(given.CheckPrerequisite({"principal"}, given.Has("keytab"),
                                 "keytab; a ticket cache names its own"));
  if (given.Has("keytab") && given.Has("ticket_cache")) {
    return BadQuery("keytab and ticket_cache are both given; keep one");
  }
  const auto protection = ParseProtection(given.Text("protection", "privacy"));
  if (!protection) return BadQuery("protection takes authentication, integrity or privacy");

  security.server_principal = given.Text("server_principal");
  security.master_principal = given.Text("master_principal", security.server_principal);
  security.zookeeper_principal = given.Text("zookeeper_principal");
  CB_ASSIGN(security.identity.keytab, given.ReadPath("keytab"));
  security.identity.principal = given.Text("principal");
  security.identity.ticket_cache = given.Text("ticket_cache");
  security.protection = *protection;
  return {};
}

Status ReadTls(const Parameters& given, Security& security) {
  CB_ASSIGN(security.tls, given.ReadFlag("tls", given.Has("tls_ca") || given.Has("tls_cert")));
  CB_ASSIGN(security.zookeeper_tls, given.ReadFlag("zookeeper_tls", false));
  CB_TRY(given.CheckPrerequisite({"tls_key"}, given.Has("tls_cert"), "tls_cert"));
  CB_TRY(given.CheckPrerequisite({"tls_ca", "tls_cert"}, security.tls || security.zookeeper_tls,
                                 "tls=on or zookeeper_tls=on"));
  TlsFiles& files = security.tls_files;
  CB_ASSIGN(files.authorities, given.ReadPath("tls_ca"));
  CB_ASSIGN(files.certificate, given.ReadPath("tls_cert"));
  CB_ASSIGN(files.key, given.ReadPath("tls_key", files.certificate));
  return {};
}

}  // namespace

std::string_view NameOf(Protection protection) {
  if (protection == Protection::kAuthentication) return "authentication";
  return protection == Protection::kIntegrity ? "integrity" : "privacy";
}

std::optional<Protection> ParseProtection(std::string_view name) {
  for (const Protection protection :
       {Protection::kAuthentication, Protection::kIntegrity, Protection::kPrivacy}) {
    if (NameOf(protection) == name) return protection;
  }
  return std::nullopt;
}

Result<Security> ParseSecurity(std::string_view query) {
  Parameters given;
  for (std::size_t start = 0; start <= query.size();) {
    const std::size_t end = std::min(query.find('&', start), query.size());
    CB_TRY(given.Add(query.substr(start, end - start)));
    start = end + 1;
  }
  Security security;
  CB_TRY(ReadKerberos(given, security));
  CB_TRY(ReadTls(given, security));
  return security;
}

std::string PercentEncoded(std::string_view value) {
  std::string encoded;
  for (const char& letter : value) {
    const bool plain =
        std::isalnum(static_cast<unsigned char>(letter)) != 0 || Contains("/@:._-", {&letter, 1});
    encoded += plain ? std::string(1, letter) : "%" + Hex({&letter, 1});
  }
  return encoded;
}

}  // namespace coldbase::hbase
