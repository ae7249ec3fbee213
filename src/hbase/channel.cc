#include "hbase/channel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <asio/post.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <utility>

#include "base/bytes.h"
#include "hbase/wire.h"

namespace coldbase::hbase {
namespace {

// Failures are ignored: the socket works without any of these.
void SetSocketOptions(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // Keepalive detects a peer that vanished while the connection was idle, so that no statement has
  // to wait for a timeout.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
}

bool ExpectHost(SSL* session, const std::string& host) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1) return true;
  SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  return SSL_set1_host(session, host.c_str()) == 1 &&
         SSL_set_tlsext_host_name(session, host.c_str()) == 1;
}

// Returns advice for a permanent TLS failure, or an empty string if a new connection may succeed.
std::string_view RemedyForTls(int reason) {
  switch (reason) {
    case SSL_R_WRONG_VERSION_NUMBER:
      return "it does not seem to speak TLS; turn that on there, or off in the URI";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_REVOKED:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
      return "give the URI a tls_cert and tls_key that the server trusts";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_R_UNSUPPORTED_PROTOCOL:
      return "check tls_cert, and that the server has TLS 1.2 or later";
    default:
      return {};
  }
}

}  // namespace

Channel::Channel(asio::io_context& context, std::string host,
                 std::shared_ptr<asio::ssl::context> tls)
    : host_(std::move(host)),
      tls_context_(std::move(tls)),
      socket_(context),
      lookup_timer_(context) {}

auto Channel::MakeHandler(Done done) {
  return [self = shared_from_this(), done = std::move(done)](std::error_code error,
                                                             std::size_t /*bytes*/ = 0) {
    done(error ? Status(self->TranslateError(error)) : Status());
  };
}

void Channel::Open(const Endpoint& address, Done done) {
  port_ = address.port;
  lookup_.emplace(address.host);
  AwaitAddresses(std::move(done));
}

void Channel::Close() {
  closed_ = true;
  std::error_code ignored;
  socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it repeats `ignored`.
  lookup_timer_.cancel();
}

std::string_view Channel::TimeoutCause() const {
  if (lookup_) return "timed out resolving its name";
  if (!connected_) return "timed out connecting";
  return open_ ? "no reply in time" : "no reply to the TLS handshake in time";
}

void Channel::AwaitAddresses(Done done) {
  if (closed_ || !lookup_) return;
  auto addresses = lookup_->Poll();
  if (!addresses) {
    lookup_timer_.expires_after(HostLookup::kPollInterval);
    lookup_timer_.async_wait([self = shared_from_this(), done](std::error_code cancelled) {
      if (!cancelled) self->AwaitAddresses(done);
    });
    return;
  }
  lookup_.reset();
  if (!*addresses) {
    done(Fail(addresses->error()));
    return;
  }
  untried_.assign((*addresses)->rbegin(), (*addresses)->rend());
  ConnectToNext(std::move(done));
}

void Channel::ConnectToNext(Done done) {
  std::error_code unreadable;
  const asio::ip::tcp::endpoint address(asio::ip::make_address(untried_.back(), unreadable), port_);
  untried_.pop_back();
  if (unreadable) {
    done(TranslateError(unreadable));
    return;
  }
  socket_ = asio::ip::tcp::socket(socket_.get_executor());
  auto ended = [self = shared_from_this(), done = std::move(done)](std::error_code error) {
    if (self->closed_) return;
    // The first address is the preferred one, so its failure is the one to report.
    if (!self->connect_error_) self->connect_error_ = error;
    if (!error) {
      self->StartTls(done);
    } else if (!self->untried_.empty()) {
      self->ConnectToNext(done);
    } else {
      done(self->TranslateError(self->connect_error_));
    }
  };
  socket_.async_connect(address, std::move(ended));
}

void Channel::StartTls(Done done) {
  connected_ = true;
  SetSocketOptions(socket_.native_handle());
  Done opened = [this, done = std::move(done)](const Status& status) {
    open_ = status.has_value();
    done(status);
  };
  if (!tls_context_) {
    opened({});
  } else if (ExpectHost(tls_.emplace(socket_, *tls_context_).native_handle(), host_)) {
    tls_->async_handshake(asio::ssl::stream_base::client, MakeHandler(std::move(opened)));
  } else {
    ERR_clear_error();
    opened(Fail(ErrorCode::kRefused, "no certificate can be checked against that name"));
  }
}

void Channel::Read(std::span<char> bytes, Done done) {
  if (!sasl_) {
    ReadRaw(bytes, std::move(done));
    return;
  }
  const std::size_t ready = unread_.copy(bytes.data(), bytes.size());
  unread_.remove_prefix(ready);
  if (unread_.empty()) std::string().swap(incoming_);
  if (ready == bytes.size()) {
    // Post `done` instead of calling it. It starts the next read, so a token that holds many
    // replies would otherwise overflow the stack.
    asio::post(socket_.get_executor(), [done = std::move(done)] { done({}); });
    return;
  }
  ReadToken([this, rest = bytes.subspan(ready), done = std::move(done)](const Status& status) {
    status ? Read(rest, done) : done(status);
  });
}

// HBase wraps a whole reply in one token, whatever limit was negotiated. So a token may be as large
// as a frame.
void Channel::ReadToken(Done done) {
  const Done unwrap = [this, done](const Status& status) {
    Result<std::string> bytes = status ? sasl_->Unwrap(incoming_) : Fail(status.error());
    if (bytes) {
      incoming_ = std::move(*bytes);
      unread_ = incoming_;
      done({});
    } else if (status) {
      done(Fail(ErrorCode::kUnreachable,
                "a reply failed Kerberos's check: " + bytes.error().message));
    } else {
      done(status);
    }
  };
  incoming_.resize(kFrameLengthBytes);
  ReadRaw(incoming_, [this, unwrap, done = std::move(done)](const Status& status) {
    const std::size_t size = ByteReader(incoming_).Fixed(kFrameLengthBytes);
    if (!status) {
      done(status);
    } else if (size > kMaxFrameBytes + Sasl::kMaxTokenBytes) {
      done(Fail(ErrorCode::kUnreachable, "it sent a malformed reply"));
    } else {
      incoming_.resize(size);
      ReadRaw(incoming_, unwrap);
    }
  });
}

void Channel::Write(std::array<std::string_view, 2> parts, Done done) {
  if (!sasl_) {
    WriteRaw(parts, std::move(done));
    return;
  }
  // Wrap and write one piece at a time, so that a large call delays the thread's other connections
  // only briefly.
  std::string piece;
  for (std::string_view& part : parts) {
    const std::string_view taken = part.substr(0, sasl_->max_piece_bytes() - piece.size());
    piece.append(taken);
    part.remove_prefix(taken.size());
  }
  const Result<std::string> token = sasl_->Wrap(piece);
  if (!token) {
    done(Fail(ErrorCode::kUnreachable, "cannot protect a call: " + token.error().message));
    return;
  }
  outgoing_ = WithLength(*token);
  WriteRaw({outgoing_}, [this, parts, done = std::move(done)](const Status& status) {
    status && !(parts[0].empty() && parts[1].empty()) ? Write(parts, done) : done(status);
  });
}

void Channel::ReadRaw(std::span<char> bytes, Done done) {
  const auto buffer = asio::buffer(bytes.data(), bytes.size());
  if (!received_any_) {
    done = [this, done = std::move(done)](const Status& status) {
      received_any_ = status.has_value();
      done(status);
    };
  }
  if (tls_) {
    asio::async_read(*tls_, buffer, MakeHandler(std::move(done)));
  } else {
    asio::async_read(socket_, buffer, MakeHandler(std::move(done)));
  }
}

void Channel::WriteRaw(std::array<std::string_view, 2> parts, Done done) {
  const std::array buffers{asio::buffer(parts[0]), asio::buffer(parts[1])};
  if (tls_) {
    asio::async_write(*tls_, buffers, MakeHandler(std::move(done)));
  } else {
    asio::async_write(socket_, buffers, MakeHandler(std::move(done)));
  }
}

Failure Channel::TranslateError(std::error_code error) {
  // MariaDB reads OpenSSL's per-thread error queue for its own connections, so leave the queue
  // empty.
  if (tls_) ERR_clear_error();
  if (tls_ && error.category() == asio::error::get_ssl_category()) {
    if (const auto verdict = SSL_get_verify_result(tls_->native_handle()); verdict != X509_V_OK) {
      const bool misnamed =
          verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
      return Fail(ErrorCode::kRefused,
                  fmt::format("its certificate is not accepted: {}; {}",
                              X509_verify_cert_error_string(verdict),
                              misnamed ? "use a name that the certificate has"
                                       : "check the certificate, and tls_ca in the URI"));
    }
    const std::string_view remedy = RemedyForTls(ERR_GET_REASON(error.value()));
    const std::string cause = "TLS failed: " + error.message();
    if (remedy.empty()) return Fail(ErrorCode::kUnreachable, cause);
    return Fail(ErrorCode::kRefused, fmt::format("{}; {}", cause, remedy));
  }
  const bool ended = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  std::string cause = ended ? "it closed the connection" : error.message();
  // If the server and the client disagree about TLS, the server closes the connection without a
  // reply. A server that is stopping does the same, so add a hint but allow a retry.
  if (connected_ && !received_any_) {
    cause += !tls_   ? "; if it requires TLS, turn that on in the URI"
             : open_ ? "; if it requires a client certificate, check tls_cert in the URI"
                     : "; check that it speaks TLS, and tls_cert in the URI";
  }
  return Fail(ErrorCode::kUnreachable, std::move(cause));
}

}  // namespace coldbase::hbase
