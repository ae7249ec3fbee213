// Only for code that speaks TLS, because it brings in OpenSSL. Nothing process-wide is set.
#pragma once

#include <asio/ssl/context.hpp>
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "hbase/security.h"

namespace coldbase::hbase {

// Explains why OpenSSL has just refused a file. Also empties the thread's queue of errors, which
// the server reads for its own connections.
Failure UnusableFile(std::string_view parameter, const std::string& path, std::string_view wanted);

// The certificates for new connections. Thread-safe.
class TlsContexts {
 public:
  explicit TlsContexts(TlsFiles files) : files_(std::move(files)) {}

  // Reads the files at the first call, and again when one has changed. If they are then unusable,
  // as between the renewal of a certificate and of its key, the earlier ones serve.
  Result<std::shared_ptr<asio::ssl::context>> Current();

 private:
  const TlsFiles files_;
  std::mutex mutex_;
  std::shared_ptr<asio::ssl::context> context_;
  std::vector<std::filesystem::file_time_type> read_versions_;
};

}  // namespace coldbase::hbase
