// Private to the transport, because it brings in Asio.
#pragma once

#include <array>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/deadline.h"
#include "hbase/channel.h"
#include "hbase/handshake.h"
#include "hbase/transport.h"
#include "hbase/wire.h"

namespace coldbase::hbase {

// One socket to one service of one server, carrying any number of calls at once. It is never
// reopened: the pool replaces it. Everything here runs on the network thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // `server` is the name used in messages.
  Connection(asio::io_context& context, Endpoint server, std::shared_ptr<Handshake> handshake);

  void Open(const Endpoint& address);
  // May come before the connection is made. Calls `done` exactly once.
  void Send(Request request, Deadline deadline, Transport::Callback done);
  // Fails every call that is still waiting.
  void Close(const Fault& fault);

  bool closed() const { return closed_; }
  bool takes_calls() const { return !closed_ && !suspect_; }
  // The bytes of the requests that await an answer.
  std::size_t load() const { return load_; }

 private:
  struct Call {
    std::string head;
    std::string cell_block;
    Transport::Callback done;
    asio::steady_timer timer;
    bool sent = false;  // Some of it may have left.

    std::size_t bytes() const { return head.size() + cell_block.size(); }
  };

  void WriteNext();
  void ReadLength();
  void ReadFrame();
  void Deliver(std::optional<ReplyFrame> frame);
  void Expire(std::uint32_t call_id);
  void Finish(std::uint32_t call_id, Attempt<Reply> outcome);
  // Whether to go on after an operation on the channel. Closes the connection if it failed.
  bool Survived(const Status& status);

  const Endpoint server_;
  asio::io_context& context_;
  std::shared_ptr<Handshake> handshake_;  // Until there is a channel.
  std::shared_ptr<Channel> channel_;

  std::map<std::uint32_t, std::shared_ptr<Call>> calls_;
  std::deque<std::uint32_t> unsent_;
  std::uint32_t last_call_id_ = 0;
  std::size_t load_ = 0;
  std::array<char, kFrameLengthBytes> length_{};

  bool writing_ = false;
  bool suspect_ = false;  // A call went unanswered. The rest may finish; then it closes.
  bool closed_ = false;
};

}  // namespace coldbase::hbase
