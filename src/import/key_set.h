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
  // False if the key was seen before, or, very rarely, another with its hash.
  bool Add(std::string_view key);
  static std::uint64_t Hash(std::string_view key);

 private:
  // Each grows alone, so that growing takes little memory beside the whole.
  struct Shard {
    std::mutex mutex;
    std::vector<std::uint64_t> slots;  // Zero where free.
    std::size_t used = 0;
  };

  std::array<Shard, 256> shards_;
};

}  // namespace coldbase::imports
