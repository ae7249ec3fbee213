#include "hbase/zookeeper.h"

#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "base/bytes.h"
#include "hbase/channel.h"
#include "hbase/sasl.h"
#include "hbase/wire.h"

namespace coldbase::hbase {
namespace {

// Integers are big-endian, and a message or a string is led by its length.
class ZooKeeperSession {
 public:
  ZooKeeperSession(Endpoint server, Deadline deadline)
      : server_(std::move(server)), deadline_(deadline) {}
  ZooKeeperSession(const ZooKeeperSession&) = delete;
  ZooKeeperSession& operator=(const ZooKeeperSession&) = delete;
  ~ZooKeeperSession() {
    if (channel_) channel_->Close();
  }

  Attempt<std::string> Read(Credentials& credentials, const std::string& path) {
    const Security& security = credentials.security;
    std::shared_ptr<const Ticket> ticket;
    if (!security.zookeeper_principal.empty()) {
      CB_ATTEMPT(ticket, AwaitTicket(credentials.tickets, security.zookeeper_principal));
    }
    Result<std::shared_ptr<asio::ssl::context>> tls;
    if (security.zookeeper_tls) tls = credentials.tls.Current();
    if (!tls) return Faulted(LocalFault(tls.error()));
    if (auto fault = Open(*tls)) return Faulted(std::move(*fault));

    std::optional<Fault> fault;
    if (ticket) fault = LogIn(ticket, credentials.tickets);
    const char watch = 0;
    auto content = fault ? Faulted(*fault) : Call(kGetData, WithLength(path) + watch, path);
    // Do not wait long for the close. If it is lost, the session simply expires.
    deadline_ = deadline_.AtMost(std::chrono::milliseconds(100));
    if (!broken_) (void)Call(kCloseSession, {}, {});
    return content;
  }

 private:
  enum Operation : std::int32_t { kCloseSession = -11, kGetData = 4, kSasl = 102 };
  enum Code : std::int32_t {
    kOk = 0,
    kNoNode = -101,
    kNoAccess = -102,
    kLoginFailed = -115,
    kLoginRequired = -124,
  };

  static constexpr std::size_t kInt = 4;
  static constexpr std::size_t kLong = 8;
  static constexpr std::uint32_t kNull = 0xFFFFFFFF;
  static constexpr std::size_t kMaxReplyBytes = 1 << 20;
  static constexpr int kSessionTimeoutMs = 30'000;
  static constexpr std::size_t kPasswordBytes = 16;

  Attempt<std::shared_ptr<const Ticket>> AwaitTicket(TicketCache& tickets,
                                                     const std::string& principal) {
    const TicketCache::Future future = tickets.Request(principal, server_.host);
    ticket_is_new_ = future.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    if (future.wait_until(deadline_.when()) != std::future_status::ready) {
      return Faulted(CannotReach(TicketCache::kTimeoutCause));
    }
    if (!future.get()) return Faulted(LocalFault(future.get().error()));
    return *future.get();
  }

  std::optional<Fault> Open(std::shared_ptr<asio::ssl::context> tls) {
    channel_ = std::make_shared<Channel>(context_, server_.host, std::move(tls));
    if (auto fault = Await([&](Channel::Done done) { channel_->Open(server_, std::move(done)); })) {
      return fault;
    }
    std::string hello(kInt + kLong, '\0');  // The protocol's version, and the last change seen.
    AppendFixed(hello, kSessionTimeoutMs, kInt);
    AppendFixed(hello, 0, kLong);  // No earlier session.
    hello += WithLength(std::string(kPasswordBytes, '\0'));
    hello.push_back(/*read only=*/0);
    const auto reply = Exchange(hello);
    if (!reply) return reply.error();
    return std::nullopt;
  }

  // ZooKeeper uses SASL only to authenticate. Protecting the later messages requires TLS.
  std::optional<Fault> LogIn(const std::shared_ptr<const Ticket>& ticket, TicketCache& tickets) {
    Sasl sasl(ticket, Protection::kAuthentication);
    Attempt<std::string> challenge;
    while (challenge && !sasl.complete()) {
      const Result<std::string> token = sasl.Step(*challenge);
      challenge = token ? Call(kSasl, WithLength(*token), ticket->service())
                        : Faulted(Refusal("fails its Kerberos login: " + token.error().message));
      if (challenge && challenge->empty() && !sasl.complete()) {
        challenge =
            Faulted(Refusal("does not use Kerberos; turn that on there, or take "
                            "zookeeper_principal out of the URI"));
      }
    }
    if (challenge) return std::nullopt;
    Fault& fault = challenge.error();
    if (fault.remedy == Remedy::kGiveUp) {
      tickets.Discard(*ticket);
      // A cached ticket may predate a change of the server's key, so retry with a new ticket.
      if (!ticket_is_new_) fault.remedy = Remedy::kWait;
    }
    return fault;
  }

  // Makes a call, and returns the first string of its reply. `subject` is the node or the
  // principal, for error messages.
  Attempt<std::string> Call(Operation operation, std::string_view body, std::string_view subject) {
    std::string request;
    AppendFixed(request, ++last_call_id_, kInt);
    AppendFixed(request, operation, kInt);
    CB_ATTEMPT(const std::string reply, Exchange(request.append(body)));
    ByteReader reader(reply);
    if (reader.Fixed(kInt) != last_call_id_) reader.Reject();
    reader.Bytes(kLong);  // The last change made.
    const auto code = static_cast<std::int32_t>(reader.Fixed(kInt));
    if (code != kOk) return Faulted(Explain(code, subject));
    const std::uint64_t size = reader.Fixed(kInt);
    const std::string_view content = reader.Bytes(size == kNull ? 0 : size);
    if (!reader.ok()) return Faulted(CannotReach("it sent a malformed reply"));
    return std::string(content);
  }

  Attempt<std::string> Exchange(std::string_view request) {
    buffer_ = WithLength(request);
    auto fault = Await([&](Channel::Done done) { channel_->Write({buffer_}, std::move(done)); });
    if (!fault) fault = Receive(kInt);
    if (fault) return Faulted(std::move(*fault));
    const std::uint64_t size = ByteReader(buffer_).Fixed(kInt);
    if (size > kMaxReplyBytes) {
      broken_ = true;
      return Faulted(IsTlsRecord(buffer_) ? Refusal("requires TLS; add zookeeper_tls=on to the URI")
                                          : CannotReach("it sent a malformed reply"));
    }
    fault = Receive(size);
    if (fault) return Faulted(std::move(*fault));
    return buffer_;
  }

  std::optional<Fault> Receive(std::size_t bytes) {
    buffer_.resize(bytes);
    return Await([&](Channel::Done done) { channel_->Read(buffer_, std::move(done)); });
  }

  // Runs one channel operation to completion on this thread. After a fault the io_context is never
  // run again, so a pending handler cannot touch the destroyed `outcome`.
  template <typename Start>
  std::optional<Fault> Await(const Start& start) {
    std::optional<Status> outcome;
    start([&outcome](const Status& status) { outcome = status; });
    context_.restart();
    context_.run_until(deadline_.when());
    if (outcome && *outcome) return std::nullopt;
    broken_ = true;
    if (!outcome) return CannotReach(channel_->TimeoutCause());
    Fault fault = CannotReach(outcome->error().message);
    if (outcome->Is(ErrorCode::kRefused)) return Fault{{ErrorCode::kRefused, fault.error.message}};
    return fault;
  }

  Fault Explain(std::int32_t code, std::string_view subject) const {
    constexpr std::string_view kRemedy = "zookeeper_principal=zookeeper/_HOST@REALM in the URI";
    switch (code) {
      case kNoNode:
        return {{ErrorCode::kUnreachable,
                 fmt::format("ZooKeeper at {} has no {}: HBase is not running, or the URI's path "
                             "is wrong",
                             server_.ToString(), subject)},
                Remedy::kWait};
      case kNoAccess:
        return Refusal(fmt::format("denies access to {}; check its ACL, and {}", subject, kRemedy));
      case kLoginFailed:
      case kLoginRequired:
        if (subject.starts_with('/')) {
          return Refusal(fmt::format("requires Kerberos; put {}", kRemedy));
        }
        return Refusal(fmt::format(
            "turned down the Kerberos login; check that it is {}, and that the clocks agree",
            subject));
      default:
        return CannotReach(fmt::format("it answered with error {}", code));
    }
  }

  Fault Refusal(std::string_view what) const {
    return {{ErrorCode::kRefused, fmt::format("ZooKeeper at {} {}", server_.ToString(), what)}};
  }

  Fault CannotReach(std::string_view cause) const {
    return {
        .error = {ErrorCode::kUnreachable, fmt::format("cannot reach HBase's ZooKeeper at {}: {}",
                                                       server_.ToString(), cause)},
        .remedy = Remedy::kAvoidServer,
        .timed_out = deadline_.Expired()};
  }

  const Endpoint server_;
  Deadline deadline_;
  std::string buffer_;
  asio::io_context context_{1};
  std::shared_ptr<Channel> channel_;
  std::uint32_t last_call_id_ = 0;
  bool ticket_is_new_ = false;
  bool broken_ = false;
};

}  // namespace

Attempt<std::string> ReadZooKeeperNode(const Endpoint& server, Credentials& credentials,
                                       const std::string& path, Deadline deadline) try {
  return ZooKeeperSession(server, deadline).Read(credentials, path);
} catch (const std::system_error& error) {  // A file descriptor or a thread could not be created.
  return Faulted(Unreachable(server, error.what(), /*maybe_executed=*/false));
}

}  // namespace coldbase::hbase
