#pragma once

#include <openssl/ssl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "gateway/options.h"

namespace coldbase::gateway {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Returns null if no certificate is configured.
Result<TlsContext> LoadTls(const TlsOptions& files);

// Non-blocking reads and writes on a socket, through TLS if there is a context. Asio's TLS stream
// is not used, because it keeps 70 KB of buffers for each idle client.
class Stream {
 public:
  enum class Outcome : std::uint8_t { kTransferred, kWantRead, kWantWrite, kEnded };
  struct Transfer {
    Outcome outcome = Outcome::kEnded;
    std::size_t bytes = 0;
    std::string_view tls_fault;  // OpenSSL's reason, if a TLS error ended the stream.
  };

  // The socket must outlive the stream.
  Stream(int socket, const TlsContext& tls);

  Transfer Read(std::span<char> bytes);
  Transfer Write(std::string_view bytes);
  // Tells the client that nothing more will come.
  void ShutDownWrites();
  // Whether OpenSSL has buffered input, which polling the socket would not report.
  bool HasBufferedInput() const { return session_ && SSL_has_pending(session_.get()) == 1; }

 private:
  Transfer ClassifyTlsResult(int result) const;

  const int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_{nullptr, SSL_free};
};

}  // namespace coldbase::gateway
