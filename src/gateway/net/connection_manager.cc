#include "gateway/net/connection_manager.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/log.h"
#include "gateway/net/connection.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kMaxBufferedBytes = std::size_t{512} << 20;
constexpr std::chrono::milliseconds kLogInterval(100);

}  // namespace

void ConnectionManager::Add(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  connections_.insert(&connection);
}

void ConnectionManager::Remove(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  connections_.erase(&connection);
}

std::size_t ConnectionManager::size() {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

void ConnectionManager::Sweep() {
  const std::scoped_lock lock(mutex_);
  const auto now = Deadline::Clock::now();
  std::vector<std::pair<std::size_t, Connection*>> holders;
  std::size_t buffered = 0;
  for (Connection* connection : connections_) {
    const std::size_t bytes = connection->buffered_bytes();
    if (now >= std::min(connection->deadline(), drain_end_.when())) {
      connection->Disconnect();
    } else if (bytes > 0) {
      holders.emplace_back(bytes, connection);
      buffered += bytes;
    } else if (draining_) {
      connection->EndIfIdle();
    }
  }
  if (buffered <= kMaxBufferedBytes) return;
  std::ranges::sort(holders, std::greater());
  for (auto holder = holders.begin(); buffered > kMaxBufferedBytes; ++holder) {
    LogDisconnect(holder->second->Peer(), "clients keep too much waiting, and it kept the most");
    holder->second->Disconnect();
    buffered -= holder->first;
  }
}

void ConnectionManager::Drain(Deadline end) {
  const std::scoped_lock lock(mutex_);
  drain_end_ = end;
  draining_ = true;
}

void ConnectionManager::LogDisconnect(std::string_view client, std::string_view cause) {
  const auto now = Deadline::Clock::now();
  if (now < quiet_until_.load()) return;
  quiet_until_ = now + kLogInterval;
  Log(LogLevel::kWarning, fmt::format("hung up on {}: {}", client, cause));
}

}  // namespace coldbase::gateway
