// How a client and a cluster prove who they are. Paths and principals only: nothing here is secret.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::hbase {

// SASL's quality of protection, from the weakest to the strongest. The values are SASL's bits.
enum class Protection : std::uint8_t { kAuthentication = 1, kIntegrity = 2, kPrivacy = 4 };

// As in HBase's hbase.rpc.protection.
std::string_view NameOf(Protection protection);
std::optional<Protection> ParseProtection(std::string_view name);

// With neither a keytab nor a cache, the user's default ticket cache is read.
struct Identity {
  std::string keytab;
  std::string principal;  // Empty for the keytab's first.
  std::string ticket_cache;
};

struct TlsFiles {
  std::string authorities;  // Empty for the system's.
  std::string certificate;  // Empty if the client presents no certificate.
  std::string key;
};

struct Security {
  // Empty where Kerberos is not used. _HOST stands for the name of each server.
  std::string server_principal;
  std::string master_principal;
  std::string zookeeper_principal;
  Identity identity;
  Protection protection = Protection::kPrivacy;  // The least that is accepted.

  bool tls = false;
  bool zookeeper_tls = false;
  TlsFiles tls_files;
};

// Reads a URI's query, without its question mark. It opens no file.
Result<Security> ParseSecurity(std::string_view query);

// Escapes a value for use in a URI's query.
std::string PercentEncoded(std::string_view value);

}  // namespace coldbase::hbase
