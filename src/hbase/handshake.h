// Connection setup. Only the transport should include this header: it includes Asio.
#pragma once

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "hbase/channel.h"
#include "hbase/credentials.h"
#include "hbase/fault.h"
#include "hbase/wire.h"

namespace coldbase::hbase {

// Does everything that precedes a connection's first call: gets a Kerberos ticket, opens the
// channel, logs in with SASL, and sends the connection header. Runs on the network thread.
class Handshake : public std::enable_shared_from_this<Handshake> {
 public:
  using Done = std::function<void(Attempt<std::shared_ptr<Channel>>)>;

  // `server` is the name that the server's certificate and Kerberos principal must have.
  Handshake(asio::io_context& context, Credentials& credentials, Endpoint server, Service service,
            std::string_view user);

  // Calls `done` exactly once, unless Cancel is called first.
  void Start(Endpoint address, Done done);
  void Cancel();
  // Returns the cause to report if the handshake times out.
  std::string_view TimeoutCause() const;

 private:
  using Step = void (Handshake::*)();

  void AwaitTicket();
  void Open();
  void SendPreamble();
  void SendToken(std::string_view preamble, std::string_view challenge);
  void ReadStatus();
  void CheckStatus();
  void AnswerChallenge();
  void ReadRefusalLength();
  void ReadRefusal();
  void ReportRefusal();
  void SendConnectionHeader();
  void FinishHandshake();

  void Send(std::string bytes, Step next);
  void Receive(std::size_t bytes, Step next);
  // Returns a callback that runs `next` if the I/O succeeded, and otherwise fails the handshake.
  Channel::Done ContinueWith(Step next);
  void FailLogin(std::string_view cause);
  void DiscardTicketAndFail(Fault fault);
  void Complete(Attempt<std::shared_ptr<Channel>> outcome);

  asio::io_context& context_;
  Credentials& credentials_;
  const Endpoint server_;
  const std::string& principal_;  // Empty without Kerberos.
  const std::string connection_header_;

  Endpoint address_;
  Done done_;
  asio::steady_timer timer_;
  TicketCache::Future ticket_;
  bool ticket_is_new_ = false;
  std::unique_ptr<Sasl> sasl_;
  std::shared_ptr<Channel> channel_;
  std::string buffer_;
  std::string refusal_class_;
};

// Converts an error from a Channel into a Fault.
Fault ChannelFault(const Endpoint& server, const Error& error);

}  // namespace coldbase::hbase
