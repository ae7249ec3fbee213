#include "gateway/net/stream.h"

#include <openssl/err.h>
#include <sys/socket.h>

#include <cerrno>
#include <new>

#include "hbase/tls.h"

namespace coldbase::gateway {
namespace {

Stream::Transfer ClassifySocketResult(ssize_t result, Stream::Outcome if_blocked) {
  if (result > 0) return {Stream::Outcome::kTransferred, static_cast<std::size_t>(result)};
  return {result < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : Stream::Outcome::kEnded};
}

}  // namespace

Result<TlsContext> LoadTls(const TlsOptions& files) {
  if (files.certificate.empty()) return TlsContext();
  TlsContext context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* const native = context.get();
  if (native == nullptr) return Fail(ErrorCode::kInternal, "cannot start OpenSSL");
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_mode(native, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  // A Thrift request delimits itself, so an EOF without close_notify is harmless. Session
  // resumption is disabled, so that every client's certificate is checked.
  SSL_CTX_set_options(native, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(native, 0);
  // Refuse encrypted keys. By default OpenSSL would prompt for a passphrase at the terminal.
  SSL_CTX_set_default_passwd_cb(native, [](char*, int, int, void*) { return -1; });

  if (SSL_CTX_use_certificate_chain_file(native, files.certificate.c_str()) != 1)
    return hbase::UnusableFile("--tls-cert", files.certificate, "the gateway's certificate");
  if (SSL_CTX_use_PrivateKey_file(native, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(native) != 1) {
    return hbase::UnusableFile("--tls-key", files.key, "the key of --tls-cert, with no passphrase");
  }
  if (files.client_authorities.empty()) return context;
  if (SSL_CTX_load_verify_file(native, files.client_authorities.c_str()) != 1) {
    return hbase::UnusableFile("--tls-client-ca", files.client_authorities,
                               "the authorities' certificates");
  }
  SSL_CTX_set_verify(native, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return context;
}

Stream::Stream(int socket, const TlsContext& tls) : socket_(socket) {
  if (!tls) return;
  session_.reset(SSL_new(tls.get()));
  if (!session_ || SSL_set_fd(session_.get(), socket) != 1) throw std::bad_alloc();
  SSL_set_accept_state(session_.get());
}

Stream::Transfer Stream::Read(std::span<char> bytes) {
  if (!session_)
    return ClassifySocketResult(::recv(socket_, bytes.data(), bytes.size(), 0), Outcome::kWantRead);
  ERR_clear_error();
  return ClassifyTlsResult(SSL_read(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

Stream::Transfer Stream::Write(std::string_view bytes) {
  if (!session_) {
    return ClassifySocketResult(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL),
                                Outcome::kWantWrite);
  }
  ERR_clear_error();
  return ClassifyTlsResult(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

void Stream::ShutDownWrites() {
  if (session_ && SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
  session_.reset();
  ::shutdown(socket_, SHUT_WR);
}

Stream::Transfer Stream::ClassifyTlsResult(int result) const {
  if (result > 0) return {Outcome::kTransferred, static_cast<std::size_t>(result)};
  const int error = SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return {Outcome::kWantRead};
  if (error == SSL_ERROR_WANT_WRITE) return {Outcome::kWantWrite};
  const char* const reason =
      error == SSL_ERROR_SSL ? ERR_reason_error_string(ERR_peek_error()) : nullptr;
  return {.tls_fault = reason == nullptr ? "" : reason};
}

}  // namespace coldbase::gateway
