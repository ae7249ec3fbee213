#include "hbase/connection.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <asio/read.hpp>
#include <asio/write.hpp>
#include <limits>
#include <utility>

#include "base/bytes.h"
#include "base/traffic.h"

namespace coldbase::hbase {
namespace {

// Failures are ignored: the socket works without any of these.
void Tune(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // Finds a peer that vanished while the connection was idle, before a statement has to.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
}

}  // namespace

Connection::Connection(asio::io_context& context, Endpoint server, std::string greeting)
    : server_(std::move(server)),
      greeting_(std::move(greeting)),
      socket_(context),
      lookup_timer_(context) {}

void Connection::Open(const Endpoint& address) {
  port_ = address.port;
  lookup_.emplace(address.host);
  AwaitAddresses();
}

void Connection::Send(Request request, Deadline deadline, Transport::Callback done) {
  ++TheTraffic().rpcs;
  const std::uint32_t id = ++last_call_id_;
  // To the server an id is signed, and a negative one has a meaning of its own.
  if (id == std::numeric_limits<std::int32_t>::max()) suspect_ = true;
  std::string head = EncodeRequest(id, request, deadline.Remaining());
  const auto call =
      std::make_shared<Call>(Call{std::move(head), std::move(request.cell_block), std::move(done),
                                  asio::steady_timer(socket_.get_executor(), deadline.when())});
  call->timer.async_wait([self = shared_from_this(), id](std::error_code cancelled) {
    if (!cancelled) self->Expire(id);
  });
  calls_.emplace(id, call);
  load_ += call->bytes();
  unsent_.push_back(id);
  WriteNext();
}

void Connection::Close(const Fault& fault) {
  closed_ = true;
  std::error_code ignored;
  socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it repeats `ignored`.
  lookup_timer_.cancel();
  for (const auto& [id, call] : std::exchange(calls_, {})) {
    call->timer.cancel();
    // Whatever ended the connection, it says nothing of a call that had already left.
    Fault own = fault;
    own.maybe_executed = call->sent;
    call->done(Faulted(std::move(own)));
  }
}

void Connection::AwaitAddresses() {
  if (closed_ || !lookup_) return;
  auto addresses = lookup_->Poll();
  if (!addresses) {
    lookup_timer_.expires_after(HostLookup::kPollInterval);
    lookup_timer_.async_wait([self = shared_from_this()](std::error_code cancelled) {
      if (!cancelled) self->AwaitAddresses();
    });
    return;
  }
  lookup_.reset();
  if (!*addresses) {
    Close(Unreachable(server_, addresses->error().message, /*maybe_executed=*/false));
    return;
  }
  untried_.assign((*addresses)->rbegin(), (*addresses)->rend());
  ConnectToNext();
}

void Connection::ConnectToNext() {
  std::error_code unreadable;
  const asio::ip::tcp::endpoint address(asio::ip::make_address(untried_.back(), unreadable), port_);
  untried_.pop_back();
  if (!Survived(unreadable)) return;
  socket_ = asio::ip::tcp::socket(socket_.get_executor());
  socket_.async_connect(address, [self = shared_from_this()](std::error_code error) {
    // The first address is the preferred one, so its failure is the one to report.
    if (!self->connect_error_) self->connect_error_ = error;
    if (error && !self->closed_ && !self->untried_.empty()) {
      self->ConnectToNext();
    } else if (self->Survived(error ? self->connect_error_ : error)) {
      self->Greet();
    }
  });
}

void Connection::Greet() {
  Tune(socket_.native_handle());
  asio::async_write(socket_, asio::buffer(greeting_),
                    [self = shared_from_this()](std::error_code error, std::size_t /*bytes*/) {
                      if (!self->Survived(error)) return;
                      self->connected_ = true;
                      self->ReadLength();
                      self->WriteNext();
                    });
}

void Connection::WriteNext() {
  while (connected_ && !writing_ && !unsent_.empty()) {
    const auto entry = calls_.find(unsent_.front());
    unsent_.pop_front();
    if (entry == calls_.end()) continue;  // It expired, and its caller was told that it never left.
    const std::shared_ptr<Call>& call = entry->second;
    call->sent = true;
    writing_ = true;
    const std::array buffers{asio::buffer(call->head), asio::buffer(call->cell_block)};
    asio::async_write(
        socket_, buffers,
        [self = shared_from_this(), call](std::error_code error, std::size_t /*bytes*/) {
          self->writing_ = false;
          if (self->Survived(error)) self->WriteNext();
        });
  }
}

void Connection::ReadLength() {
  asio::async_read(socket_, asio::buffer(length_),
                   [self = shared_from_this()](std::error_code error, std::size_t bytes) {
                     if (!self->Survived(error)) return;
                     self->ReadFrame(ByteReader({self->length_.data(), bytes}).Fixed(bytes));
                   });
}

void Connection::ReadFrame(std::size_t bytes) {
  if (bytes > kMaxFrameBytes) {
    Close(Malformed(server_));
    return;
  }
  // Left uninitialised, so that memory is touched only as bytes arrive.
  const std::shared_ptr<void> storage(::operator new(bytes),
                                      [](void* memory) { ::operator delete(memory); });
  asio::async_read(socket_, asio::buffer(storage.get(), bytes),
                   [self = shared_from_this(), storage](std::error_code error, std::size_t size) {
                     if (!self->Survived(error)) return;
                     const std::string_view frame(static_cast<const char*>(storage.get()), size);
                     self->Deliver(DecodeReply(self->server_, storage, frame));
                     if (!self->closed_) self->ReadLength();
                   });
}

void Connection::Deliver(std::optional<ReplyFrame> frame) {
  if (!frame) {
    Close(Malformed(server_));
  } else if (frame->call_id == kWholeConnection) {
    Close(frame->outcome.error());
  } else {
    Finish(frame->call_id, std::move(frame->outcome));
  }
}

void Connection::Expire(std::uint32_t call_id) {
  const auto entry = calls_.find(call_id);
  if (entry == calls_.end()) return;
  std::string_view cause = connected_ ? "no reply in time" : "timed out connecting";
  if (lookup_) cause = "timed out resolving its name";
  Fault fault = Unreachable(server_, cause, entry->second->sent);
  fault.timed_out = true;
  suspect_ = true;
  Finish(call_id, Faulted(std::move(fault)));
}

void Connection::Finish(std::uint32_t call_id, Attempt<Reply> outcome) {
  const auto entry = calls_.extract(call_id);
  if (!entry) return;  // The answer to a call that has expired.
  Call& call = *entry.mapped();
  load_ -= call.bytes();
  call.done(std::move(outcome));
  call.timer.cancel();
  if (suspect_ && calls_.empty()) Close({});
}

bool Connection::Survived(std::error_code error) {
  if (error && !closed_) {
    const std::string cause =
        error == asio::error::eof ? "it closed the connection" : error.message();
    Close(Unreachable(server_, cause, /*maybe_executed=*/true));
  }
  return !closed_;
}

}  // namespace coldbase::hbase
