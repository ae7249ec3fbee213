// Private to the client, because it brings in Asio.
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

// A stream of bytes to one server: TCP, then TLS if asked, then Kerberos's wrapping if agreed. One
// read and one write may be under way at a time, each on the thread that runs the context.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  // A failure is kRefused if trying again cannot help. Its message continues "cannot reach X: ".
  using Done = std::function<void(const Status&)>;

  // With `tls`, the server's certificate must be for `host`.
  Channel(asio::io_context& context, std::string host, std::shared_ptr<asio::ssl::context> tls);

  void Open(const Endpoint& address, Done done);
  // Fills `bytes`. They, and those of Write, must last until `done` runs.
  void Read(std::span<char> bytes, Done done);
  void Write(std::array<std::string_view, 2> parts, Done done);
  // From now on, everything passes through `sasl`.
  void Wrap(std::unique_ptr<Sasl> sasl) { sasl_ = std::move(sasl); }
  // What is under way fails, or never ends.
  void Close();

  // Why an operation that is still under way has not ended in time.
  std::string_view WhySlow() const;

 private:
  void AwaitAddresses(Done done);
  void ConnectToNext(Done done);
  void ShakeHands(Done done);
  void ReadRaw(std::span<char> bytes, Done done);
  void WriteRaw(std::array<std::string_view, 2> parts, Done done);
  void ReadToken(Done done);
  // An Asio handler that keeps the channel alive, and reports to `done`.
  auto Reporting(Done done);
  Failure Explain(std::error_code error);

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
  std::string outgoing_;     // A wrapped piece, behind its length.
  std::string incoming_;     // A token's length, then the token, then what it held.
  std::string_view unread_;  // Of what it held.

  bool connected_ = false;
  bool open_ = false;
  bool heard_ = false;
  bool closed_ = false;
};

}  // namespace coldbase::hbase
