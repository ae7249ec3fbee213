// An RPC connection. Only the transport should include this header: it includes Asio.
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

// One socket to one service of one server, multiplexing any number of calls. A closed connection is
// never reopened: the transport replaces it. Every method runs on the network thread.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // `server` is the name used in messages.
  Connection(asio::io_context& context, Endpoint server, std::shared_ptr<Handshake> handshake);

  void Open(const Endpoint& address);
  // Queues a call, even if the connection is not yet open. Calls `done` exactly once.
  void Send(Request request, Deadline deadline, Transport::Callback done);
  // Fails every call that is still waiting.
  void Close(const Fault& fault);

  bool closed() const { return closed_; }
  bool accepts_calls() const { return !closed_ && !draining_; }
  // The bytes of the requests that await an answer.
  std::size_t load() const { return load_; }

 private:
  struct Call {
    std::string head;
    std::string cell_block;
    Transport::Callback done;
    asio::steady_timer timer;
    bool sent = false;  // Part of the request may have reached the server.

    std::size_t bytes() const { return head.size() + cell_block.size(); }
  };

  void WriteNext();
  void ReadLength();
  void ReadFrame();
  void DispatchReply(std::optional<ReplyFrame> frame);
  void ExpireCall(std::uint32_t call_id);
  void FinishCall(std::uint32_t call_id, Attempt<Reply> outcome);
  // Closes the connection if a channel operation failed. Returns whether the connection is still
  // open.
  bool ContinueUnlessFailed(const Status& status);

  const Endpoint server_;
  asio::io_context& context_;
  std::shared_ptr<Handshake> handshake_;  // Null once `channel_` is set.
  std::shared_ptr<Channel> channel_;

  std::map<std::uint32_t, std::shared_ptr<Call>> calls_;
  std::deque<std::uint32_t> unsent_;
  std::uint32_t last_call_id_ = 0;
  std::size_t load_ = 0;
  std::array<char, kFrameLengthBytes> length_{};

  bool writing_ = false;
  // Set when a call times out or the call ids run out. The connection then takes no new calls, and
  // closes when the remaining calls have finished.
  bool draining_ = false;
  bool closed_ = false;
};

}  // namespace coldbase::hbase
