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

// Null without a certificate.
Result<TlsContext> LoadTls(const TlsOptions& files);

// Reads and writes a socket without ever waiting, through TLS if there is a context. Asio's own TLS
// stream would keep 70 KB of buffers for an idle client.
class Stream {
 public:
  enum class Outcome : std::uint8_t { kMoved, kNeedsInput, kNeedsRoom, kEnded };
  struct Transfer {
    Outcome outcome = Outcome::kEnded;
    std::size_t bytes = 0;
    std::string_view tls_fault;  // Why it ended, if that is worth telling.
  };

  // The socket must outlive it.
  Stream(int socket, const TlsContext& tls);

  Transfer Read(std::span<char> bytes);
  Transfer Write(std::string_view bytes);
  // Tells the client that nothing more will come.
  void EndWriting();
  // Whether there is input that the socket no longer shows.
  bool HoldsInput() const { return session_ && SSL_has_pending(session_.get()) == 1; }

 private:
  Transfer AfterTls(int result) const;

  const int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> session_{nullptr, SSL_free};
};

}  // namespace coldbase::gateway
