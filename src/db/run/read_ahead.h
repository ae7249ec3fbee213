#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "db/run/block_reader.h"

namespace coldbase::db {

// The data blocks that a scan of one run is about to need. It holds the blocks that have arrived,
// and at most one request in flight.
class ReadAhead {
 public:
  using Requests = std::vector<BlockRequest>;

  // The reader must outlive this object.
  explicit ReadAhead(BlockReader& reader) : reader_(reader) {}

  // Removes and returns a block, waiting for it if it is in flight. Returns an empty node if the
  // block was not requested or did not arrive.
  Node Take(std::uint64_t ordinal);
  // Fetches the blocks now and returns the first. The others replace the blocks that were held.
  Result<Node> Fetch(const Requests& requests);

  bool busy() const { return request_.started(); }
  bool Holds(std::uint64_t ordinal) const;
  // Whether the block is held or in flight.
  bool Expects(std::uint64_t ordinal) const { return Holds(ordinal) || IsInFlight(ordinal); }
  // Starts fetching in the background. Requires !busy(). A failure is ignored, since Fetch will
  // meet it again.
  void Request(Requests requests);

 private:
  bool IsInFlight(std::uint64_t ordinal) const;
  void StoreArrived(const Requests& requests, std::vector<Node> nodes);

  BlockReader& reader_;
  std::vector<std::pair<std::uint64_t, Node>> arrived_;  // By ordinal.
  Requests requested_;
  Task<Result<std::vector<Node>>> request_;
};

}  // namespace coldbase::db
