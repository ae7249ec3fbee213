#include "hbase/handshake.h"

#include <fmt/core.h>

#include <cstdint>
#include <utility>

#include "base/bytes.h"

namespace coldbase::hbase {
namespace {

// Each reply during the login starts with a status and a length. If the login proceeds, a SASL
// token of that length follows. If it is refused, the name of a Java exception's class follows, and
// then the length and the text of its message.
constexpr std::uint32_t kLoginProceeds = 0;
constexpr std::uint32_t kLoginRefused = 1;
// A server without Kerberos sends this in place of a length, to invite the client to continue
// unauthenticated.
constexpr auto kSwitchToSimple = static_cast<std::uint32_t>(-88);

const std::string& PrincipalOf(Service service, const Security& security) {
  const bool master = service == Service::kMaster || service == Service::kBootstrap;
  return master ? security.master_principal : security.server_principal;
}

}  // namespace

Fault ChannelFault(const Endpoint& server, const Error& error) {
  Fault fault = Unreachable(server, error.message, /*maybe_executed=*/true);
  if (error.code == ErrorCode::kRefused) {
    fault.error.code = error.code;
    fault.remedy = Remedy::kGiveUp;
  }
  return fault;
}

Handshake::Handshake(asio::io_context& context, Credentials& credentials, Endpoint server,
                     Service service, std::string_view user)
    : context_(context),
      credentials_(credentials),
      server_(std::move(server)),
      principal_(PrincipalOf(service, credentials.security)),
      // With Kerberos, send no user name. HBase would take it as a request to impersonate that
      // user.
      connection_header_(EncodeConnectionHeader(service, principal_.empty() ? user : "")),
      timer_(context) {}

void Handshake::Start(Endpoint address, Done done) {
  address_ = std::move(address);
  done_ = std::move(done);
  if (principal_.empty()) {
    Open();
  } else {
    ticket_ = credentials_.tickets.Request(principal_, server_.host);
    AwaitTicket();
  }
}

void Handshake::Cancel() {
  done_ = nullptr;
  timer_.cancel();
  if (channel_) channel_->Close();
}

std::string_view Handshake::TimeoutCause() const {
  return channel_ ? channel_->TimeoutCause() : TicketCache::kTimeoutCause;
}

void Handshake::AwaitTicket() {
  if (ticket_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    ticket_is_new_ = true;
    timer_.expires_after(HostLookup::kPollInterval);
    timer_.async_wait([self = shared_from_this()](std::error_code /*cancelled*/) {
      if (self->done_) self->AwaitTicket();
    });
  } else if (const auto& ticket = ticket_.get()) {
    sasl_ = std::make_unique<Sasl>(*ticket, credentials_.security.protection);
    Open();
  } else {
    Complete(Faulted(LocalFault(ticket.error())));
  }
}

void Handshake::Open() {
  Result<std::shared_ptr<asio::ssl::context>> tls;
  if (credentials_.security.tls) tls = credentials_.tls.Current();
  if (!tls) {
    Complete(Faulted(LocalFault(tls.error())));
    return;
  }
  channel_ = std::make_shared<Channel>(context_, server_.host, *tls);
  channel_->Open(address_, ContinueWith(&Handshake::SendPreamble));
}

void Handshake::SendPreamble() {
  if (sasl_) {
    SendToken(EncodePreamble(Authentication::kKerberos), {});
  } else {
    Send(EncodePreamble(Authentication::kSimple) + connection_header_, &Handshake::FinishHandshake);
  }
}

void Handshake::SendToken(std::string_view preamble, std::string_view challenge) {
  const Result<std::string> token = sasl_->Step(challenge);
  if (!token) {
    FailLogin(token.error().message);
    return;
  }
  Send(std::string(preamble) + WithLength(*token),
       sasl_->complete() ? &Handshake::SendConnectionHeader : &Handshake::ReadStatus);
}

void Handshake::ReadStatus() { Receive(2 * kFrameLengthBytes, &Handshake::CheckStatus); }

void Handshake::CheckStatus() {
  ByteReader reader(buffer_);
  const std::uint64_t status = reader.Fixed(kFrameLengthBytes);
  const std::uint64_t length = reader.Fixed(kFrameLengthBytes);
  if (status == kLoginProceeds && length == kSwitchToSimple) {
    FailLogin(
        "it does not use Kerberos; turn that on there, or take server_principal out of the URI");
  } else if (status > kLoginRefused || length > Sasl::kMaxTokenBytes) {
    Complete(Faulted(NotAFrame(server_, buffer_)));
  } else {
    Receive(length,
            status == kLoginProceeds ? &Handshake::AnswerChallenge : &Handshake::ReadRefusalLength);
  }
}

void Handshake::AnswerChallenge() { SendToken({}, buffer_); }

void Handshake::ReadRefusalLength() {
  refusal_class_ = buffer_;
  Receive(kFrameLengthBytes, &Handshake::ReadRefusal);
}

void Handshake::ReadRefusal() {
  const std::uint64_t length = ByteReader(buffer_).Fixed(kFrameLengthBytes);
  Receive(length > Sasl::kMaxTokenBytes ? 0 : length, &Handshake::ReportRefusal);
}

void Handshake::ReportRefusal() {
  Fault fault = FromException(server_, refusal_class_, buffer_, /*do_not_retry=*/true);
  if (fault.remedy == Remedy::kGiveUp) {
    fault.error.message +=
        fmt::format("; check that it is {}, and that the clocks agree", sasl_->ticket().service());
  }
  DiscardTicketAndFail(std::move(fault));
}

void Handshake::SendConnectionHeader() {
  if (sasl_->wraps()) channel_->Wrap(std::move(sasl_));
  Send(connection_header_, &Handshake::FinishHandshake);
}

void Handshake::FinishHandshake() { Complete(std::exchange(channel_, nullptr)); }

void Handshake::Send(std::string bytes, Step next) {
  buffer_ = std::move(bytes);
  channel_->Write({buffer_}, ContinueWith(next));
}

void Handshake::Receive(std::size_t bytes, Step next) {
  buffer_.resize(bytes);
  channel_->Read(buffer_, ContinueWith(next));
}

Channel::Done Handshake::ContinueWith(Step next) {
  return [self = shared_from_this(), next](const Status& status) {
    if (!self->done_) return;
    if (status) {
      (*self.*next)();
    } else {
      self->Complete(Faulted(ChannelFault(self->server_, status.error())));
    }
  };
}

void Handshake::FailLogin(std::string_view cause) {
  DiscardTicketAndFail({{ErrorCode::kRefused, fmt::format("cannot log in to HBase at {}: {}",
                                                          server_.ToString(), cause)}});
}

void Handshake::DiscardTicketAndFail(Fault fault) {
  credentials_.tickets.Discard(sasl_->ticket());
  // A cached ticket may predate a change of the server's key, so retry with a new ticket.
  if (!ticket_is_new_ && fault.remedy == Remedy::kGiveUp) fault.remedy = Remedy::kWait;
  Complete(Faulted(std::move(fault)));
}

void Handshake::Complete(Attempt<std::shared_ptr<Channel>> outcome) {
  const Done done = std::move(done_);
  Cancel();
  done(std::move(outcome));
}

}  // namespace coldbase::hbase
