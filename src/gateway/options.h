#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace coldbase::gateway {

// PEM files. Without a certificate there is no TLS.
struct TlsOptions {
  std::string certificate;
  std::string key;
  std::string client_authorities;  // If given, a client needs a certificate from one of them.
};

struct Options {
  std::string address = "127.0.0.1";
  std::uint16_t port = 9090;  // Zero picks any free port.
  TlsOptions tls;
  bool read_only = false;
  // Shell patterns for the CELLS tables that clients may read, as namespace:table.
  std::vector<std::string> exposed_tables;

  std::size_t threads = 32;
  std::size_t max_connections = 50'000;
  std::size_t max_message_bytes = std::size_t{16} << 20;
  std::size_t max_scanners = 1000;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  // For an answer from HBase.
  std::chrono::seconds idle_timeout{3600};
  std::chrono::seconds scanner_timeout{120};
};

}  // namespace coldbase::gateway
