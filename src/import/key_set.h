#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

namespace coldbase::imports {

// The row keys seen so far, as 64-bit hashes, in about 12 bytes each. Thread-safe.
class KeySet {
 public:
  // Returns false if the key was added before or, very rarely, if another key has the same hash.
  bool Add(std::string_view key);
  static std::uint64_t Hash(std::string_view key);

 private:
  // The shards grow independently, so a resize needs little extra memory.
  struct Shard {
    std::mutex mutex;
    std::vector<std::uint64_t> slots;  // Zero marks a free slot.
    std::size_t used = 0;
  };

  std::array<Shard, 256> shards_;
};

}  // namespace coldbase::imports
