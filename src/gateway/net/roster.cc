#include "gateway/net/roster.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/log.h"
#include "gateway/net/connection.h"

namespace coldbase::gateway {
namespace {

constexpr std::size_t kMostBufferedBytes = std::size_t{512} << 20;
constexpr std::chrono::milliseconds kBetweenComplaints(100);

}  // namespace

void Roster::Add(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  connections_.insert(&connection);
}

void Roster::Remove(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  connections_.erase(&connection);
}

std::size_t Roster::size() {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

void Roster::Sweep() {
  const std::scoped_lock lock(mutex_);
  const auto now = Deadline::Clock::now();
  std::vector<std::pair<std::size_t, Connection*>> holders;
  std::size_t buffered = 0;
  for (Connection* connection : connections_) {
    const std::size_t bytes = connection->buffered_bytes();
    if (now >= std::min(connection->due(), drain_end_.when())) {
      connection->CutOff();
    } else if (bytes > 0) {
      holders.emplace_back(bytes, connection);
      buffered += bytes;
    } else if (draining_) {
      connection->EndIfIdle();
    }
  }
  if (buffered <= kMostBufferedBytes) return;
  std::ranges::sort(holders, std::greater());
  for (auto holder = holders.begin(); buffered > kMostBufferedBytes; ++holder) {
    Complain(holder->second->Peer(), "clients keep too much waiting, and it kept the most");
    holder->second->CutOff();
    buffered -= holder->first;
  }
}

void Roster::Drain(Deadline end) {
  const std::scoped_lock lock(mutex_);
  drain_end_ = end;
  draining_ = true;
}

void Roster::Complain(std::string_view client, std::string_view cause) {
  const auto now = Deadline::Clock::now();
  if (now < quiet_until_.load()) return;
  quiet_until_ = now + kBetweenComplaints;
  Log(LogLevel::kWarning, fmt::format("hung up on {}: {}", client, cause));
}

}  // namespace coldbase::gateway
