#include "db/run/read_ahead.h"

#include <algorithm>
#include <cstddef>

namespace coldbase::db {

Node ReadAhead::Take(std::uint64_t ordinal) {
  if (std::ranges::find(requested_, ordinal, &format::BlockHandle::ordinal) != requested_.end()) {
    Result<std::vector<Node>> nodes = request_.Await();
    if (nodes) StoreArrived(requested_, std::move(*nodes));
    requested_.clear();
  }
  for (auto& [held, node] : arrived_) {
    if (held == ordinal) return std::exchange(node, Node());
  }
  return {};
}

Result<Node> ReadAhead::Fetch(const Places& places) {
  if (busy()) static_cast<void>(request_.Await());
  requested_.clear();
  CB_ASSIGN(std::vector<Node> nodes, reader_.Fetch(run_, places, false));
  StoreArrived(places, std::move(nodes));
  return Take(places.front().ordinal);
}

bool ReadAhead::Holds(std::uint64_t ordinal) const {
  return std::ranges::any_of(
      arrived_, [&](const auto& held) { return held.first == ordinal && held.second; });
}

void ReadAhead::Request(Places places) {
  request_.Start(reader_.pool(), [this, places] { return reader_.Fetch(run_, places, false); });
  requested_ = std::move(places);
}

void ReadAhead::StoreArrived(const Places& places, std::vector<Node> nodes) {
  arrived_.clear();
  for (std::size_t i = 0; i < nodes.size(); ++i)
    arrived_.emplace_back(places[i].ordinal, std::move(nodes[i]));
}

}  // namespace coldbase::db
