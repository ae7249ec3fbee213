#include "gateway/net/connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <asio/post.hpp>

#include "base/log.h"
#include "gateway/wire/dispatch.h"

namespace coldbase::gateway {
namespace {

using Outcome = Stream::Outcome;

constexpr std::size_t kReadBytes = 64 << 10;
// After this many reads, a connection yields the event loop to the other connections.
constexpr int kReadsPerTurn = 16;
// How long a client may stall in the middle of a request or a reply.
constexpr std::chrono::seconds kStallTimeout(60);
constexpr std::chrono::seconds kLingerTimeout(2);

}  // namespace

std::string Describe(const asio::ip::tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

Connection::Connection(ServerContext& server, asio::ip::tcp::socket socket, std::uint64_t id)
    : server_(server),
      socket_(std::move(socket)),
      descriptor_(socket_.native_handle()),
      id_(id),
      stream_(descriptor_, server.tls),
      framer_(server.options.max_message_bytes) {
  socket_.non_blocking(true);
  socket_.set_option(asio::ip::tcp::no_delay(true));
  socket_.set_option(asio::socket_base::keep_alive(true));
  server_.connections.Add(*this);
}

Connection::~Connection() {
  server_.service.OnConnectionClosed(*this);
  server_.connections.Remove(*this);
}

bool Connection::PeerClosed() const {
  pollfd watched{.fd = descriptor_, .events = POLLRDHUP};
  // While draining, EndIfIdle shuts down reading, which poll cannot tell from a client's close.
  return !server_.connections.draining() && ::poll(&watched, 1, 0) > 0;
}

std::string Connection::Peer() const {
  std::error_code lost;
  const auto peer = socket_.remote_endpoint(lost);
  return lost ? "a client" : Describe(peer);
}

void Connection::Disconnect() {
  disconnected_ = true;
  ::shutdown(descriptor_, SHUT_RDWR);
}

void Connection::EndIfIdle() const {
  if (idle_) ::shutdown(descriptor_, SHUT_RD);
}

void Connection::AwaitRequest() {
  if (taken_ == input_.size()) {
    std::string().swap(input_);
    taken_ = 0;
  }
  ResetTimeout();
  if (!input_.empty() && TakeRequest()) return;
  ScheduleStep({stream_.HasBufferedInput() ? Outcome::kTransferred : Outcome::kWantRead},
               &Connection::Receive);
}

void Connection::Receive() {
  std::array<char, kReadBytes> bytes;
  Stream::Transfer transfer{Outcome::kTransferred};
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    transfer = stream_.Read(bytes);
    if (transfer.outcome != Outcome::kTransferred) break;
    input_.erase(0, std::exchange(taken_, 0));
    input_.append(bytes.data(), transfer.bytes);
    ResetTimeout();
    if (TakeRequest()) return;
  }
  if (transfer.tls_fault.empty()) return ScheduleStep(transfer, &Connection::Receive);
  server_.connections.LogDisconnect(Peer(), fmt::format("TLS failed: {}", transfer.tls_fault));
}

bool Connection::TakeRequest() {
  const std::string_view bytes = std::string_view(input_).substr(taken_);
  const Result<std::size_t> size = framer_.Measure(bytes);
  if (!size) {
    server_.connections.LogDisconnect(Peer(), size.error().message);
    if (framer_.dialect()) output_ = RefuseRequest(*framer_.dialect(), bytes, size.error().message);
    last_reply_ = true;
    Send();
    return true;
  }
  if (*size == 0) return false;
  taken_ += *size;
  deadline_ = Deadline::Clock::time_point::max();
  server_.workers.Post([self = shared_from_this(), request = bytes.substr(0, *size)] {
    self->AnswerRequest(request);
  });
  return true;
}

void Connection::AnswerRequest(std::string_view request) try {
  buffered_bytes_ = 0;
  if (disconnected_) return;
  output_ = server_.service.Respond(*this, *framer_.dialect(), request);
  // Decide this before writing the reply. Once the client has the reply, it may send another call.
  last_reply_ = server_.connections.draining();
  Send();
} catch (const std::exception& exception) {
  // No further step was scheduled, so the connection closes.
  Log(LogLevel::kError, exception.what());
}

void Connection::Send() {
  while (sent_ < output_.size()) {
    const Stream::Transfer transfer = stream_.Write(std::string_view(output_).substr(sent_));
    sent_ += transfer.bytes;
    if (transfer.outcome == Outcome::kTransferred) continue;
    ResetTimeout();
    return ScheduleStep(transfer, &Connection::Send);
  }
  std::string().swap(output_);
  sent_ = 0;
  last_reply_ ? Linger() : AwaitRequest();
}

void Connection::Linger() {
  std::string().swap(input_);
  buffered_bytes_ = 0;
  deadline_ = Deadline::After(kLingerTimeout).when();
  stream_.ShutDownWrites();
  Discard();
}

void Connection::Discard() {
  std::array<char, kReadBytes> bytes;
  if (Deadline::Clock::now() < deadline()) ScheduleStep(stream_.Read(bytes), &Connection::Discard);
}

void Connection::ScheduleStep(const Stream::Transfer& blocked, Step step) {
  auto next = [self = shared_from_this(), step](std::error_code error = {}) {
    if (!error) ((*self).*step)();
  };
  switch (blocked.outcome) {
    case Outcome::kTransferred:
      return asio::post(socket_.get_executor(), std::move(next));
    case Outcome::kWantRead:
      return socket_.async_wait(asio::socket_base::wait_read, std::move(next));
    case Outcome::kWantWrite:
      return socket_.async_wait(asio::socket_base::wait_write, std::move(next));
    case Outcome::kEnded:
      return;
  }
}

void Connection::ResetTimeout() {
  const std::size_t bytes = input_.size() + output_.size();
  const std::chrono::seconds idle = server_.options.idle_timeout;
  buffered_bytes_ = bytes;
  idle_ = bytes == 0;
  deadline_ = Deadline::After(bytes == 0 ? idle : std::min(idle, kStallTimeout)).when();
}

}  // namespace coldbase::gateway
