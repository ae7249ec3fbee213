#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/thread_pool.h"
#include "db/run/block_reader.h"

namespace coldbase::db {

// The data blocks that a walk of one run is about to need: those that have arrived, and one request
// that is under way.
class ReadAhead {
 public:
  using Places = std::vector<format::BlockPlace>;

  // The reader must outlive it.
  ReadAhead(BlockReader& reader, RunId run) : reader_(reader), run_(run) {}

  // Waits if the block is on its way. Empty if it was not asked for, or did not come.
  Node Take(std::uint64_t ordinal);
  // Returns the first, and keeps the rest in place of what had arrived.
  Result<Node> Fetch(const Places& places);

  bool busy() const { return request_.started(); }
  bool Holds(std::uint64_t ordinal) const;
  // Unless busy. A failure is left for Fetch to meet again.
  void Request(Places places);

 private:
  void Hold(const Places& places, std::vector<Node> nodes);

  BlockReader& reader_;
  const RunId run_;
  std::vector<std::pair<std::uint64_t, Node>> arrived_;  // By ordinal.
  Places requested_;
  Task<Result<std::vector<Node>>> request_;
};

}  // namespace coldbase::db
