// The settings for Kerberos and TLS. They hold only paths and principals, so nothing here is
// secret.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::hbase {

// SASL's quality of protection, from the weakest to the strongest. The values are SASL's bits.
enum class Protection : std::uint8_t { kAuthentication = 1, kIntegrity = 2, kPrivacy = 4 };

// These convert to and from the values of HBase's setting hbase.rpc.protection.
std::string_view NameOf(Protection protection);
std::optional<Protection> ParseProtection(std::string_view name);

// Where the client's Kerberos credentials come from. If neither `keytab` nor `ticket_cache` is set,
// the user's default ticket cache is used.
struct Identity {
  std::string keytab;
  std::string principal;  // If empty, the keytab's first principal is used.
  std::string ticket_cache;
};

struct TlsFiles {
  std::string authorities;  // If empty, the system's certificate authorities are trusted.
  std::string certificate;  // Empty if the client presents no certificate.
  std::string key;
};

struct Security {
  // Empty where Kerberos is not used. _HOST stands for the name of each server.
  std::string server_principal;
  std::string master_principal;
  std::string zookeeper_principal;
  Identity identity;
  Protection protection = Protection::kPrivacy;  // The weakest level that is accepted.

  bool tls = false;
  bool zookeeper_tls = false;
  TlsFiles tls_files;
};

// Reads a URI's query, without its question mark. It opens no file.
Result<Security> ParseSecurity(std::string_view query);

// Escapes a value for use in a URI's query.
std::string PercentEncoded(std::string_view value);

}  // namespace coldbase::hbase
