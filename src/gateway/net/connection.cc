#include "gateway/net/connection.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <asio/post.hpp>

#include "gateway/wire/dispatch.h"

namespace coldbase::gateway {
namespace {

using Outcome = Stream::Outcome;

constexpr std::size_t kReadBytes = 64 << 10;
// Then the others get their turn.
constexpr int kReadsPerTurn = 16;
// Within a request or a reply.
constexpr std::chrono::seconds kLongestStall(60);
constexpr std::chrono::seconds kLongestLinger(2);

}  // namespace

std::string Describe(const asio::ip::tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host,
                     endpoint.port());
}

Connection::Connection(Host& host, asio::ip::tcp::socket socket, std::uint64_t id)
    : host_(host),
      socket_(std::move(socket)),
      descriptor_(socket_.native_handle()),
      id_(id),
      stream_(descriptor_, host.tls),
      framer_(host.options.max_message_bytes) {
  socket_.non_blocking(true);
  socket_.set_option(asio::ip::tcp::no_delay(true));
  socket_.set_option(asio::socket_base::keep_alive(true));
  host_.roster.Add(*this);
}

Connection::~Connection() {
  host_.service.NoteClosed(*this);
  host_.roster.Remove(*this);
}

bool Connection::Gone() const {
  pollfd watched{.fd = descriptor_, .events = POLLRDHUP};
  // EndIfIdle looks the same.
  return !host_.roster.draining() && ::poll(&watched, 1, 0) > 0;
}

std::string Connection::Peer() const {
  std::error_code lost;
  const auto peer = socket_.remote_endpoint(lost);
  return lost ? "a client" : Describe(peer);
}

void Connection::CutOff() {
  cut_off_ = true;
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
  NoteProgress();
  if (!input_.empty() && TakeRequest()) return;
  GoOn({stream_.HoldsInput() ? Outcome::kMoved : Outcome::kNeedsInput}, &Connection::Receive);
}

void Connection::Receive() {
  std::array<char, kReadBytes> bytes;
  Stream::Transfer transfer{Outcome::kMoved};
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    transfer = stream_.Read(bytes);
    if (transfer.outcome != Outcome::kMoved) break;
    input_.erase(0, std::exchange(taken_, 0));
    input_.append(bytes.data(), transfer.bytes);
    NoteProgress();
    if (TakeRequest()) return;
  }
  if (transfer.tls_fault.empty()) return GoOn(transfer, &Connection::Receive);
  host_.roster.Complain(Peer(), fmt::format("TLS failed: {}", transfer.tls_fault));
}

bool Connection::TakeRequest() {
  const std::string_view bytes = std::string_view(input_).substr(taken_);
  const Result<std::size_t> size = framer_.Measure(bytes);
  if (!size) {
    host_.roster.Complain(Peer(), size.error().message);
    if (framer_.dialect()) output_ = RefuseRequest(*framer_.dialect(), bytes, size.error().message);
    last_reply_ = true;
    Send();
    return true;
  }
  if (*size == 0) return false;
  taken_ += *size;
  due_ = Deadline::Clock::time_point::max();
  host_.workers.Post([self = shared_from_this(), request = bytes.substr(0, *size)](auto& respond) {
    self->buffered_bytes_ = 0;
    if (self->cut_off_) return;
    self->output_ = respond(*self, *self->framer_.dialect(), request);
    // Decided before it is written: from then on, the client may have begun its next call.
    self->last_reply_ = self->host_.roster.draining();
    self->Send();
  });
  return true;
}

void Connection::Send() {
  while (sent_ < output_.size()) {
    const Stream::Transfer transfer = stream_.Write(std::string_view(output_).substr(sent_));
    sent_ += transfer.bytes;
    if (transfer.outcome == Outcome::kMoved) continue;
    NoteProgress();
    return GoOn(transfer, &Connection::Send);
  }
  std::string().swap(output_);
  sent_ = 0;
  last_reply_ ? Linger() : AwaitRequest();
}

void Connection::Linger() {
  std::string().swap(input_);
  buffered_bytes_ = 0;
  due_ = Deadline::After(kLongestLinger).when();
  stream_.EndWriting();
  Discard();
}

void Connection::Discard() {
  std::array<char, kReadBytes> bytes;
  if (Deadline::Clock::now() < due()) GoOn(stream_.Read(bytes), &Connection::Discard);
}

void Connection::GoOn(const Stream::Transfer& blocked, Step step) {
  auto next = [self = shared_from_this(), step](std::error_code error = {}) {
    if (!error) ((*self).*step)();
  };
  switch (blocked.outcome) {
    case Outcome::kMoved:
      return asio::post(socket_.get_executor(), std::move(next));
    case Outcome::kNeedsInput:
      return socket_.async_wait(asio::socket_base::wait_read, std::move(next));
    case Outcome::kNeedsRoom:
      return socket_.async_wait(asio::socket_base::wait_write, std::move(next));
    case Outcome::kEnded:
      return;
  }
}

void Connection::NoteProgress() {
  const std::size_t bytes = input_.size() + output_.size();
  const std::chrono::seconds idle = host_.options.idle_timeout;
  buffered_bytes_ = bytes;
  idle_ = bytes == 0;
  due_ = Deadline::After(bytes == 0 ? idle : std::min(idle, kLongestStall)).when();
}

}  // namespace coldbase::gateway
