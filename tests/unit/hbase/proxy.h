// A proxy between a client and the real cluster, which injects faults into chosen calls.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "hbase/loopback.h"
#include "hbase/options.h"

namespace coldbase::hbase {

// The fault to inject into calls of one method. Lookups in hbase:meta are never affected.
struct Injection {
  std::string method;
  int skip = 0;  // How many such calls pass first.
  int times = 1;

  std::function<void(std::string& message)> edit_request;
  // If set, the call gets this exception and never reaches the server.
  std::string exception;

  // The remaining faults apply after the server has executed the call.
  std::function<void(std::string& message, std::string& cell_block)> edit_reply;
  std::function<void(std::string& frame)> edit_frame;  // Without its length.
  bool lose_reply = false;
  bool hang_up = false;
};

// Must outlive the clients that use it.
class Proxy {
 public:
  Proxy();
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  // Sends a client's connections through here.
  Options Route(Options options = {});

  // Replaces the previous injection.
  void Inject(Injection injection);
  // Whether the fault has been injected `times` times.
  bool InjectionDone();
  // The connections that exist now stay open and carry nothing more. New ones work.
  void SilenceConnections();
  std::size_t Connections();

 private:
  struct Link;
  struct Listener {
    Socket socket;
    Endpoint address;
    std::jthread thread;
  };

  Endpoint AddressFor(const Endpoint& server);
  void Accept(const Socket& listener, std::uint16_t server_port);
  void CarryRequests(Link& link);
  void CarryReplies(Link& link);
  std::optional<Injection> TakeInjection(std::string_view method);

  std::mutex mutex_;
  Injection injection_{.times = 0};
  std::map<Endpoint, Listener> listeners_;
  std::list<std::unique_ptr<Link>> links_;
};

}  // namespace coldbase::hbase
