#include "gateway/net/server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>

#include "base/log.h"
#include "gateway/net/connection.h"
#include "hbase/client.h"

namespace coldbase::gateway {
namespace {

using asio::ip::tcp;

constexpr std::chrono::milliseconds kSweepInterval(200);
constexpr std::chrono::seconds kStartupCheckTimeout(2);
constexpr std::size_t kMaxReadBytes = std::size_t{128} << 20;

// Raises the limit on open files, and returns `wanted` or as many connections as that limit allows.
// Some descriptors are kept back for the connections to HBase.
std::size_t AffordableConnections(std::size_t wanted) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  const rlimit raised{files.rlim_max, files.rlim_max};
  if (::setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;
  return std::min(wanted, files.rlim_cur - std::min<rlim_t>(files.rlim_cur / 4, 2048));
}

class EventLoop {
 public:
  EventLoop(hbase::Client& client, const Options& options, TlsContext tls)
      : service_(client, options),
        workers_(options.threads),
        server_{options, std::move(tls), service_, connections_, workers_},
        max_connections_(AffordableConnections(options.max_connections)) {}

  Result<tcp::endpoint> Listen() {
    const Options& options = server_.options;
    try {
      const tcp::endpoint place(asio::ip::make_address(options.address), options.port);
      acceptor_ = tcp::acceptor(context_, place);
      return acceptor_.local_endpoint();
    } catch (const std::system_error& error) {
      return Fail(ErrorCode::kInvalidArgument,
                  fmt::format("cannot listen on {} port {}: {}; give a free --port, and an IP "
                              "address of this machine as --bind",
                              options.address, options.port, error.code().message()));
    }
  }

  void Run() {
    signals_.async_wait([this](std::error_code /*error*/, int /*signal*/) { Drain(); });
    Sweep();
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& exception) {
        // The exception destroyed the pending step, which closed that step's connection.
        Log(LogLevel::kError, exception.what());
      }
    }
  }

 private:
  void Accept() {
    accepting_ = true;
    acceptor_.async_accept([this](std::error_code error, tcp::socket socket) {
      accepting_ = false;
      if (connections_.draining()) return;
      // After a failure, such as a lack of memory, the next Sweep resumes accepting.
      if (error) return connections_.LogDisconnect("a client", error.message());
      Accept();
      if (connections_.size() < max_connections_)
        return std::make_shared<Connection>(server_, std::move(socket), ++last_id_)->Start();
      connections_.LogDisconnect("a client",
                                 fmt::format("{} are connected; raise --max-connections, and the "
                                             "limit on open files",
                                             max_connections_));
    });
  }

  void Sweep() {
    if (connections_.draining() && connections_.size() == 0) return context_.stop();
    timer_.expires_after(kSweepInterval);
    timer_.async_wait([this](std::error_code /*cancelled*/) { Sweep(); });
    if (!accepting_ && !connections_.draining()) Accept();
    connections_.Sweep();
    service_.CloseIdleScanners();
  }

  void Drain() {
    // A second signal ends the process.
    signals_.clear();
    connections_.Drain(Deadline::After(server_.options.timeout + std::chrono::seconds(1)));
    acceptor_.close();
    Log(LogLevel::kInfo, "stopping, once the calls that have begun are answered");
    timer_.cancel();
  }

  Service service_;
  ConnectionManager connections_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::signal_set signals_{context_, SIGTERM, SIGINT};
  asio::steady_timer timer_{context_};
  ThreadPool workers_;
  ServerContext server_;
  const std::size_t max_connections_;
  std::uint64_t last_id_ = 0;
  bool accepting_ = false;
};

}  // namespace

Status Serve(const std::string& hbase_uri, const Options& options,
             const std::function<void(const std::string&)>& listening) {
  CB_ASSIGN(TlsContext tls, LoadTls(options.tls));
  // The RPC timeout equals the whole call's timeout. With a shorter one, a slow write would be sent
  // again, and its first copy could be applied after the client's next write.
  CB_ASSIGN(const auto client, hbase::Client::Create(hbase_uri, {.rpc_timeout = options.timeout,
                                                                 .max_read_bytes = kMaxReadBytes}));
  // The gateway starts even if HBase is unavailable. Contact HBase now anyway, so that a mistyped
  // URI shows in the log at once.
  const auto spaces = client->admin().ListNamespaces(Deadline::After(kStartupCheckTimeout));
  if (!spaces) Log(LogLevel::kWarning, spaces.error().message);

  EventLoop loop(*client, options, std::move(tls));
  CB_ASSIGN(const tcp::endpoint place, loop.Listen());
  if (!place.address().is_loopback() && options.tls.client_authorities.empty()) {
    Log(LogLevel::kWarning,
        "whoever reaches this address has the gateway's rights in HBase; see --tls-client-ca");
  }
  listening(Describe(place));
  loop.Run();
  return {};
}

}  // namespace coldbase::gateway
