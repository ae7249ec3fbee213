// Private to the transport, because it brings in Asio.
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

// All that comes before a connection's first call: the ticket, the channel, the login and the
// greeting. It runs on the network thread.
class Handshake : public std::enable_shared_from_this<Handshake> {
 public:
  using Done = std::function<void(Attempt<std::shared_ptr<Channel>>)>;

  // `server` is the name that its certificate and its principal must bear.
  Handshake(asio::io_context& context, Credentials& credentials, Endpoint server, Service service,
            std::string_view user);

  // Calls `done` once, unless it is cancelled first.
  void Start(Endpoint address, Done done);
  void Cancel();
  // Why it has not ended in time.
  std::string_view WhySlow() const;

 private:
  using Step = void (Handshake::*)();

  void AwaitTicket();
  void Open();
  void Begin();
  void Answer(std::string_view preamble, std::string_view challenge);
  void ReadStatus();
  void CheckStatus();
  void TakeChallenge();
  void ReadTextLength();
  void ReadRefusal();
  void TakeRefusal();
  void Greet();
  void Succeed();

  void Send(std::string bytes, Step next);
  void Receive(std::size_t bytes, Step next);
  Channel::Done Then(Step next);
  void Refuse(std::string_view cause);
  void EndLogin(Fault fault);
  void End(Attempt<std::shared_ptr<Channel>> outcome);

  asio::io_context& context_;
  Credentials& credentials_;
  const Endpoint server_;
  const std::string& principal_;  // Empty without Kerberos.
  const std::string greeting_;

  Endpoint address_;
  Done done_;
  asio::steady_timer timer_;
  TicketOffice::Order order_;
  bool ticket_is_new_ = false;
  std::unique_ptr<Sasl> sasl_;
  std::shared_ptr<Channel> channel_;
  std::string buffer_;
  std::string refusal_class_;
};

// For a failure of a Channel.
Fault ChannelFault(const Endpoint& server, const Error& error);

}  // namespace coldbase::hbase
