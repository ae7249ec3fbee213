#pragma once

#include <asio/ip/tcp.hpp>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "gateway/net/roster.h"
#include "gateway/net/stream.h"
#include "gateway/net/workers.h"
#include "gateway/wire/framer.h"

namespace coldbase::gateway {

// What the connections share.
struct Host {
  const Options& options;
  const TlsContext tls;
  Service& service;
  Roster& roster;
  Workers& workers;
};

std::string Describe(const asio::ip::tcp::endpoint& endpoint);

// One client: a request is read, answered and written, and then the next. One step runs at a time,
// on the event loop or on a worker, and the connection closes when none is left to come. Between
// requests it holds no buffer.
class Connection final : public Caller, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Host& host, asio::ip::tcp::socket socket, std::uint64_t id);
  ~Connection() override;

  void Start() { AwaitRequest(); }

  // The rest is for any thread.
  std::uint64_t id() const override { return id_; }
  bool cut_off() const override { return cut_off_; }
  bool Gone() const override;
  std::string Peer() const;
  Deadline::Clock::time_point due() const { return due_; }
  // Of a request or a reply that waits for the client, or for a worker.
  std::size_t buffered_bytes() const { return buffered_bytes_; }
  void CutOff();
  // A request that has arrived is still served.
  void EndIfIdle() const;

 private:
  using Step = void (Connection::*)();

  void AwaitRequest();
  void Receive();
  // True if the input needs no more bytes, and the next step is arranged.
  bool TakeRequest();
  void Send();
  // Closing with input unread would reset the connection, and lose the last reply.
  void Linger();
  void Discard();
  void GoOn(const Stream::Transfer& blocked, Step step);
  void NoteProgress();

  Host& host_;
  asio::ip::tcp::socket socket_;
  const int descriptor_;
  const std::uint64_t id_;
  Stream stream_;
  Framer framer_;
  std::string input_;
  std::size_t taken_ = 0;  // Of the input, by requests that have been answered.
  std::string output_;
  std::size_t sent_ = 0;
  bool last_reply_ = false;

  std::atomic<Deadline::Clock::time_point> due_{Deadline::Clock::time_point::max()};
  std::atomic<std::size_t> buffered_bytes_ = 0;
  std::atomic<bool> idle_ = false;
  std::atomic<bool> cut_off_ = false;
};

}  // namespace coldbase::gateway
