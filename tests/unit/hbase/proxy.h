// Stands between a client and the real cluster, and spoils chosen calls.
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

// What to do to a call. Look-ups in hbase:meta are left alone.
struct Trick {
  std::string method;
  int skip = 0;  // How many such calls pass first.
  int times = 1;

  std::function<void(std::string& message)> edit_request;
  // If set, the call gets this exception and never reaches the server.
  std::string exception;

  // For the rest, the server has carried the call out.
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

  // Replaces the trick before it.
  void Play(Trick trick);
  // Whether the trick has been played as often as it asked.
  bool Played();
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
  std::optional<Trick> TakeTrick(std::string_view method);

  std::mutex mutex_;
  Trick trick_{.times = 0};
  std::map<Endpoint, Listener> listeners_;
  std::list<std::unique_ptr<Link>> links_;
};

}  // namespace coldbase::hbase
