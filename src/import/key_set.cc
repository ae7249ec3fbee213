#include "import/key_set.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace coldbase::imports {
namespace {

bool PutHash(std::vector<std::uint64_t>& slots, std::uint64_t hash) {
  std::size_t index = hash % slots.size();
  for (; slots[index] != 0; index = (index + 1) % slots.size()) {
    if (slots[index] == hash) return false;
  }
  slots[index] = hash;
  return true;
}

}  // namespace

std::uint64_t KeySet::Hash(std::string_view key) {
  return std::max<std::uint64_t>(XXH3_64bits(key.data(), key.size()), 1);
}

bool KeySet::Add(std::string_view key) {
  const std::uint64_t hash = Hash(key);
  Shard& shard = shards_[hash >> 56];
  const std::scoped_lock lock(shard.mutex);
  if (shard.used >= shard.slots.size() * 4 / 5) {
    const auto old =
        std::exchange(shard.slots, std::vector<std::uint64_t>(shard.slots.size() * 3 / 2 + 16));
    for (const std::uint64_t kept : old) {
      if (kept != 0) PutHash(shard.slots, kept);
    }
  }
  const bool added = PutHash(shard.slots, hash);
  shard.used += added ? 1 : 0;
  return added;
}

}  // namespace coldbase::imports
