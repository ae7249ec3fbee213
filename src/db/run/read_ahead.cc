#include "db/run/read_ahead.h"

#include <algorithm>
#include <cstddef>

namespace coldbase::db {

Node ReadAhead::Take(std::uint64_t ordinal) {
  if (IsInFlight(ordinal)) {
    Result<std::vector<Node>> nodes = request_.Await();
    if (nodes) StoreArrived(requested_, std::move(*nodes));
    requested_.clear();
  }
  for (auto& [held, node] : arrived_) {
    if (held == ordinal) return std::exchange(node, Node());
  }
  return {};
}

Result<Node> ReadAhead::Fetch(const Requests& requests) {
  if (busy()) static_cast<void>(request_.Await());
  requested_.clear();
  CB_ASSIGN(std::vector<Node> nodes, reader_.Fetch(requests));
  StoreArrived(requests, std::move(nodes));
  return Take(requests.front().place.ordinal);
}

bool ReadAhead::IsInFlight(std::uint64_t ordinal) const {
  return std::ranges::any_of(
      requested_, [&](const BlockRequest& request) { return request.place.ordinal == ordinal; });
}

bool ReadAhead::Holds(std::uint64_t ordinal) const {
  return std::ranges::any_of(
      arrived_, [&](const auto& held) { return held.first == ordinal && held.second; });
}

void ReadAhead::Request(Requests requests) {
  request_.Start(reader_.pool(), [this, requests] { return reader_.Fetch(requests); });
  requested_ = std::move(requests);
}

void ReadAhead::StoreArrived(const Requests& requests, std::vector<Node> nodes) {
  arrived_.clear();
  for (std::size_t i = 0; i < nodes.size(); ++i)
    arrived_.emplace_back(requests[i].place.ordinal, std::move(nodes[i]));
}

}  // namespace coldbase::db
