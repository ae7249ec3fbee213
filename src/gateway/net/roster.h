#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <unordered_set>

#include "base/deadline.h"

namespace coldbase::gateway {

class Connection;

// All open connections, and the limits that they are held to. Thread-safe.
class Roster {
 public:
  void Add(Connection& connection);
  void Remove(Connection& connection);
  std::size_t size();

  // Ends those that are overdue and, while too much is buffered, those that hold the most.
  void Sweep();
  // From now on each begins at most one more reply. Those left at `end` are cut off.
  void Drain(Deadline end);
  bool draining() const { return draining_; }

  // Logs why a client was turned away, unless that was just done for another.
  void Complain(std::string_view client, std::string_view cause);

 private:
  std::mutex mutex_;
  std::unordered_set<Connection*> connections_;
  std::atomic<bool> draining_ = false;
  Deadline drain_end_{Deadline::Clock::time_point::max()};
  std::atomic<Deadline::Clock::time_point> quiet_until_;
};

}  // namespace coldbase::gateway
