// TLS contexts. This code changes no process-wide OpenSSL setting. Include this header only where
// TLS is needed: it includes OpenSSL.
#pragma once

#include <asio/ssl/context.hpp>
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

// Explains why OpenSSL has just refused a file. Also empties OpenSSL's per-thread error queue,
// which MariaDB reads for its own connections.
Failure UnusableFile(std::string_view parameter, const std::string& path, std::string_view wanted);

// The certificates for new connections. Thread-safe.
class TlsContexts {
 public:
  explicit TlsContexts(TlsFiles files) : files_(std::move(files)) {}

  // Loads the files on the first call, and again when any of them has changed. If a reload fails,
  // as it does when a certificate has been renewed but its key not yet, this returns the previous
  // context.
  Result<std::shared_ptr<asio::ssl::context>> Current();

 private:
  const TlsFiles files_;
  std::mutex mutex_;
  std::shared_ptr<asio::ssl::context> context_;
  std::vector<std::filesystem::file_time_type> read_versions_;
};

}  // namespace coldbase::hbase
