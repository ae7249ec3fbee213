// A byte stream to one server. Do not include this header outside src/hbase: it includes Asio.
#pragma once

#include <array>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "hbase/host_lookup.h"
#include "hbase/sasl.h"
#include "hbase/uri.h"

namespace coldbase::hbase {

// The layers are TCP, then TLS if configured, then SASL wrapping if it was negotiated. One read and
// one write may be in progress at a time. All calls must be made on the thread that runs the
// io_context.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  // A failure is kRefused if a retry cannot help. Its message is worded to follow "cannot reach X:
  // ".
  using Done = std::function<void(const Status&)>;

  // With `tls`, the server's certificate must be for `host`.
  Channel(asio::io_context& context, std::string host, std::shared_ptr<asio::ssl::context> tls);

  void Open(const Endpoint& address, Done done);
  // Read fills all of `bytes`. The buffers given to Read and Write must stay valid until `done`
  // runs.
  void Read(std::span<char> bytes, Done done);
  void Write(std::array<std::string_view, 2> parts, Done done);
  // Passes all later reads and writes through `sasl`.
  void Wrap(std::unique_ptr<Sasl> sasl) { sasl_ = std::move(sasl); }
  // After this, an operation in progress either fails or never calls `done`.
  void Close();

  // Returns the cause to report if the operation in progress times out.
  std::string_view TimeoutCause() const;

 private:
  void AwaitAddresses(Done done);
  void ConnectToNext(Done done);
  void StartTls(Done done);
  void ReadRaw(std::span<char> bytes, Done done);
  void WriteRaw(std::array<std::string_view, 2> parts, Done done);
  void ReadToken(Done done);
  // Returns an Asio handler that keeps the channel alive, and passes the outcome to `done`.
  auto MakeHandler(Done done);
  Failure TranslateError(std::error_code error);

  const std::string host_;
  const std::shared_ptr<asio::ssl::context> tls_context_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;

  std::optional<HostLookup> lookup_;
  asio::steady_timer lookup_timer_;
  std::uint16_t port_ = 0;
  HostLookup::Addresses untried_;
  std::error_code connect_error_;

  std::unique_ptr<Sasl> sasl_;
  std::string outgoing_;     // The wrapped token that is being written, with its length prefix.
  std::string incoming_;     // In turn: a token's length, the token, and its unwrapped bytes.
  std::string_view unread_;  // The unwrapped bytes in `incoming_` that Read has not yet returned.

  bool connected_ = false;
  bool open_ = false;
  bool received_any_ = false;
  bool closed_ = false;
};

}  // namespace coldbase::hbase
