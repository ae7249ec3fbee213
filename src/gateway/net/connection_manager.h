#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <unordered_set>

#include "base/deadline.h"

namespace coldbase::gateway {

class Connection;

// Tracks all open connections, and enforces their timeouts and their shared memory limit.
// Thread-safe.
class ConnectionManager {
 public:
  void Add(Connection& connection);
  void Remove(Connection& connection);
  std::size_t size();

  // Closes the connections that have timed out. While too many bytes are buffered in total, also
  // closes the connections that buffer the most.
  void Sweep();
  // Starts a graceful shutdown. Each connection begins at most one more reply, and any connection
  // that is still open at `end` is closed.
  void Drain(Deadline end);
  bool draining() const { return draining_; }

  // Logs why a client was disconnected. The messages are rate-limited.
  void LogDisconnect(std::string_view client, std::string_view cause);

 private:
  std::mutex mutex_;
  std::unordered_set<Connection*> connections_;
  std::atomic<bool> draining_ = false;
  Deadline drain_end_{Deadline::Clock::time_point::max()};
  std::atomic<Deadline::Clock::time_point> quiet_until_;
};

}  // namespace coldbase::gateway
