#include "hbase/zookeeper.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include "hbase/host_lookup.h"

namespace coldbase::hbase {
namespace {

constexpr int kSessionTimeoutMs = 30'000;

// Filled on the library's thread, where nothing may throw, and so nothing is allocated.
struct Answer {
  std::mutex mutex;
  std::condition_variable arrived;
  std::optional<int> code;
  std::array<char, 4096> bytes{};
  std::size_t size = 0;
};

void Receive(int code, const char* bytes, int size, const Stat* /*stat*/, const void* context) {
  Answer& answer = *static_cast<Answer*>(const_cast<void*>(context));
  const std::lock_guard lock(answer.mutex);
  answer.code = code;
  if (code == ZOK && size > 0) {
    answer.size = std::min(static_cast<std::size_t>(size), answer.bytes.size());
    std::copy_n(bytes, answer.size, answer.bytes.begin());
  }
  answer.arrived.notify_one();
}

// Left alone, the library writes to standard error. Even a log callback would not do: formatting a
// message gives the calling thread a destructor that outlives an unloaded plugin.
void SilenceLibrary() {
  static std::once_flag once;
  std::call_once(once, [] { zoo_set_debug_level(static_cast<ZooLogLevel>(0)); });
}

// `address` is numeric, since the library would resolve a name with no regard to the deadline.
tl::expected<std::string, int> Fetch(const Endpoint& address, const std::string& path,
                                     Deadline deadline) {
  SilenceLibrary();
  Answer answer;
  const std::string hosts = fmt::format("{}:{}", address.host, address.port);
  // Closing the session joins its threads, so `answer` outlives them.
  const std::unique_ptr<zhandle_t, decltype(&zookeeper_close)> session(
      zookeeper_init(hosts.c_str(), nullptr, kSessionTimeoutMs, nullptr, nullptr, 0),
      zookeeper_close);
  if (!session) return tl::unexpected<int>(ZSYSTEMERROR);
  int code = zoo_aget(session.get(), path.c_str(), /*watch=*/0, Receive, &answer);
  if (code != ZOK) return tl::unexpected(code);

  std::unique_lock lock(answer.mutex);
  answer.arrived.wait_until(lock, deadline.when(), [&] { return answer.code.has_value(); });
  code = answer.code.value_or(ZOPERATIONTIMEOUT);
  if (code != ZOK) return tl::unexpected(code);
  return std::string(answer.bytes.data(), answer.size);
}

// The library reports every network failure as "connection loss". This finds the real cause.
std::string Diagnose(const Endpoint& address, Deadline deadline) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (code != 0) return gai_strerror(code);
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> info(found, freeaddrinfo);

  const int socket = ::socket(info->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) return std::generic_category().message(errno);
  int error = ::connect(socket, info->ai_addr, info->ai_addrlen) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    error = ETIMEDOUT;
    pollfd writable{.fd = socket, .events = POLLOUT};
    const auto wait = deadline.AtMost(std::chrono::seconds(1)).Remaining();
    socklen_t size = sizeof error;
    if (::poll(&writable, 1, static_cast<int>(wait.count())) == 1) {
      ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
    }
  }
  ::close(socket);
  return error == 0 ? "it closed the connection" : std::generic_category().message(error);
}

Fault CannotReach(const Endpoint& server, std::string_view cause, Deadline deadline) {
  return {.error = {ErrorCode::kUnreachable, fmt::format("cannot reach HBase's ZooKeeper at {}: {}",
                                                         server.ToString(), cause)},
          .remedy = Remedy::kAvoidServer,
          .timed_out = deadline.Expired()};
}

Fault Explain(int code, const Endpoint& server, const Endpoint& address, const std::string& path,
              Deadline deadline) {
  const std::string where = "ZooKeeper at " + server.ToString();
  switch (code) {
    case ZNONODE:
      return {{ErrorCode::kUnreachable,
               fmt::format("{} has no {}: HBase is not running, or the URI's path is wrong", where,
                           path)},
              Remedy::kWait};
    case ZNOAUTH:
      return {{ErrorCode::kRefused, fmt::format("{} denies access to {}", where, path)}};
    case ZOPERATIONTIMEOUT:
      return CannotReach(server, "no reply in time", deadline);
    case ZCONNECTIONLOSS:
      return CannotReach(server, Diagnose(address, deadline), deadline);
    default:
      return CannotReach(server, zerror(code), deadline);
  }
}

Attempt<HostLookup::Addresses> Resolve(const Endpoint& server, Deadline deadline) {
  const HostLookup lookup(server.host);
  while (true) {
    if (auto addresses = lookup.Poll()) {
      if (!*addresses) return Faulted(CannotReach(server, addresses->error().message, deadline));
      return std::move(**addresses);
    }
    if (deadline.Expired()) {
      return Faulted(CannotReach(server, "timed out resolving its name", deadline));
    }
    std::this_thread::sleep_for(HostLookup::kPollInterval);
  }
}

}  // namespace

Attempt<std::string> ReadZooKeeperNode(const Endpoint& server, const std::string& path,
                                       Deadline deadline) {
  CB_ATTEMPT(const HostLookup::Addresses hosts, Resolve(server, deadline));
  std::optional<Fault> fault;
  for (const std::string& host : hosts) {
    const Endpoint address{host, server.port};
    auto content = Fetch(address, path, deadline);
    if (content) return std::move(*content);
    const bool answered = content.error() == ZNONODE || content.error() == ZNOAUTH;
    if (answered || !fault) fault = Explain(content.error(), server, address, path, deadline);
    if (answered || deadline.Expired()) break;
  }
  return Faulted(fault.value_or(Fault()));
}

}  // namespace coldbase::hbase
