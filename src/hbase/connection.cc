#include "hbase/connection.h"

#include <limits>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "base/traffic.h"

namespace coldbase::hbase {

Connection::Connection(asio::io_context& context, Endpoint server,
                       std::shared_ptr<Handshake> handshake)
    : server_(std::move(server)), context_(context), handshake_(std::move(handshake)) {}

void Connection::Open(const Endpoint& address) {
  // If the handshake ends at once, the callback resets `handshake_`. The copy keeps the handshake
  // alive until Start returns.
  std::shared_ptr(handshake_)
      ->Start(address, [self = shared_from_this()](Attempt<std::shared_ptr<Channel>> channel) {
        if (!channel) {
          self->Close(channel.error());
          return;
        }
        self->handshake_.reset();
        self->channel_ = std::move(*channel);
        self->ReadLength();
        self->WriteNext();
      });
}

void Connection::Send(Request request, Deadline deadline, Transport::Callback done) {
  ++TrafficCounters().rpcs;
  const std::uint32_t id = ++last_call_id_;
  // The server reads a call id as signed, and negative ids are reserved. So retire the connection
  // before its ids overflow.
  if (id == std::numeric_limits<std::int32_t>::max()) draining_ = true;
  std::string head = EncodeRequest(id, request, deadline.Remaining());
  const auto call =
      std::make_shared<Call>(Call{std::move(head), std::move(request.cell_block), std::move(done),
                                  asio::steady_timer(context_, deadline.when())});
  call->timer.async_wait([self = shared_from_this(), id](std::error_code cancelled) {
    if (!cancelled) self->ExpireCall(id);
  });
  calls_.emplace(id, call);
  load_ += call->bytes();
  unsent_.push_back(id);
  WriteNext();
}

void Connection::Close(const Fault& fault) {
  closed_ = true;
  if (handshake_) handshake_->Cancel();
  if (channel_) channel_->Close();
  for (const auto& [id, call] : std::exchange(calls_, {})) {
    call->timer.cancel();
    // The cause of the close says nothing about individual calls. Any call that was sent may have
    // been executed, and no other can have been.
    Fault own = fault;
    own.maybe_executed = call->sent;
    call->done(Faulted(std::move(own)));
  }
}

void Connection::WriteNext() {
  while (channel_ && !closed_ && !writing_ && !unsent_.empty()) {
    const auto entry = calls_.find(unsent_.front());
    unsent_.pop_front();
    if (entry == calls_.end()) continue;  // The call timed out, and was reported as never sent.
    const std::shared_ptr<Call> call = entry->second;
    call->sent = true;
    writing_ = true;
    channel_->Write({call->head, call->cell_block},
                    [self = shared_from_this(), call](const Status& status) {
                      self->writing_ = false;
                      if (self->ContinueUnlessFailed(status)) self->WriteNext();
                    });
  }
}

void Connection::ReadLength() {
  channel_->Read(length_, [self = shared_from_this()](const Status& status) {
    if (self->ContinueUnlessFailed(status)) self->ReadFrame();
  });
}

void Connection::ReadFrame() {
  const std::string_view length(length_.data(), length_.size());
  const std::size_t bytes = ByteReader(length).Fixed(kFrameLengthBytes);
  if (bytes > kMaxFrameBytes) {
    Close(NotAFrame(server_, length));
    return;
  }
  // Left uninitialised, so that memory is touched only as bytes arrive.
  const std::shared_ptr<void> storage(::operator new(bytes),
                                      [](void* memory) { ::operator delete(memory); });
  const std::span frame(static_cast<char*>(storage.get()), bytes);
  channel_->Read(frame, [self = shared_from_this(), storage, frame](const Status& status) {
    if (!self->ContinueUnlessFailed(status)) return;
    self->DispatchReply(DecodeReply(self->server_, storage, {frame.data(), frame.size()}));
    if (!self->closed_) self->ReadLength();
  });
}

void Connection::DispatchReply(std::optional<ReplyFrame> frame) {
  if (!frame) {
    Close(Malformed(server_));
  } else if (frame->call_id == kWholeConnection) {
    Close(frame->outcome.error());
  } else {
    FinishCall(frame->call_id, std::move(frame->outcome));
  }
}

void Connection::ExpireCall(std::uint32_t call_id) {
  const auto entry = calls_.find(call_id);
  if (entry == calls_.end()) return;
  const std::string_view cause = channel_ ? channel_->TimeoutCause() : handshake_->TimeoutCause();
  Fault fault = Unreachable(server_, cause, entry->second->sent);
  fault.timed_out = true;
  draining_ = true;
  FinishCall(call_id, Faulted(std::move(fault)));
}

void Connection::FinishCall(std::uint32_t call_id, Attempt<Reply> outcome) {
  const auto entry = calls_.extract(call_id);
  if (!entry) return;  // This is a late reply to a call that timed out.
  Call& call = *entry.mapped();
  load_ -= call.bytes();
  call.done(std::move(outcome));
  call.timer.cancel();
  if (draining_ && calls_.empty()) Close({});
}

bool Connection::ContinueUnlessFailed(const Status& status) {
  if (!status && !closed_) Close(ChannelFault(server_, status.error()));
  return !closed_;
}

}  // namespace coldbase::hbase
