#pragma once

#include <asio/ip/tcp.hpp>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "gateway/calls/service.h"
#include "gateway/net/connection_manager.h"
#include "gateway/net/stream.h"
#include "gateway/wire/framer.h"

namespace coldbase::gateway {

// The state that all connections share.
struct ServerContext {
  const Options& options;
  const TlsContext tls;
  Service& service;
  ConnectionManager& connections;
  ThreadPool& workers;  // Requests run here, because they block on HBase.
};

std::string Describe(const asio::ip::tcp::endpoint& endpoint);

// One client connection. It reads a request, answers it and writes the reply, and then reads the
// next request. Only one step runs at a time, on the event loop or on a worker. Each pending step
// holds a shared_ptr to the connection, so the connection closes when a step schedules no
// successor. Between requests the connection holds no buffer.
class Connection final : public Caller, public std::enable_shared_from_this<Connection> {
 public:
  Connection(ServerContext& server, asio::ip::tcp::socket socket, std::uint64_t id);
  ~Connection() override;

  void Start() { AwaitRequest(); }

  // The remaining public methods may be called from any thread.
  std::uint64_t id() const override { return id_; }
  bool disconnected() const override { return disconnected_; }
  bool PeerClosed() const override;
  std::string Peer() const;
  Deadline::Clock::time_point deadline() const { return deadline_; }
  // The size of a request or a reply that is waiting for the client or for a worker.
  std::size_t buffered_bytes() const { return buffered_bytes_; }
  void Disconnect();
  // Stops reading from an idle connection. A request that has already arrived is still served.
  void EndIfIdle() const;

 private:
  using Step = void (Connection::*)();

  void AwaitRequest();
  void Receive();
  // If the input holds a complete or a malformed request, schedules the next step and returns true.
  // Returns false if more input is needed.
  bool TakeRequest();
  // Runs on a worker.
  void AnswerRequest(std::string_view request);
  void Send();
  // Reads and discards input for a short time before closing. Closing a socket with unread input
  // would reset the connection, and the client could lose the last reply.
  void Linger();
  void Discard();
  void ScheduleStep(const Stream::Transfer& blocked, Step step);
  void ResetTimeout();

  ServerContext& server_;
  asio::ip::tcp::socket socket_;
  const int descriptor_;
  const std::uint64_t id_;
  Stream stream_;
  Framer framer_;
  std::string input_;
  std::size_t taken_ = 0;  // The bytes of `input_` that belong to requests already dispatched.
  std::string output_;
  std::size_t sent_ = 0;
  bool last_reply_ = false;

  std::atomic<Deadline::Clock::time_point> deadline_{Deadline::Clock::time_point::max()};
  std::atomic<std::size_t> buffered_bytes_ = 0;
  std::atomic<bool> idle_ = false;
  std::atomic<bool> disconnected_ = false;
};

}  // namespace coldbase::gateway
