// Where blocks are in the store, and how long ones are cut into chunks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "db/settings.h"
#include "store/store.h"

namespace coldbase::db {

inline constexpr std::size_t kChunkBytes = std::size_t{1} << 20;

enum class BlockSpace : std::uint8_t { kRun = 'R', kCheckpoint = 'C' };

struct BlockAddress {
  std::uint64_t owner = 0;  // A run or a checkpoint part. Random, which spreads the writes.
  BlockSpace space = BlockSpace::kRun;
  std::uint64_t number = 0;

  // What the keys of the block's chunks begin with.
  std::string Key() const;
  // Nullopt for a key that this version did not make.
  static std::optional<BlockAddress> FromChunkKey(std::string_view key);

  bool operator==(const BlockAddress&) const = default;
};

struct BlockExtent {
  BlockAddress address;
  std::uint64_t bytes = 0;
};

// What the keys of all of an owner's blocks begin with.
std::string OwnerPrefix(std::uint64_t owner);

void AppendChunks(std::vector<store::Block>& chunks, const BlockAddress& address,
                  std::string_view sealed);

// Each of these may take many requests, and gives each its own deadline.
Status PutChunks(store::Store& store, const Settings& settings,
                 std::span<const store::Block> chunks);
// Nullopt for a block that lacks any of its chunks.
Result<std::vector<std::optional<std::string>>> FetchBlocks(store::Store& store,
                                                            const Settings& settings,
                                                            std::span<const BlockExtent> blocks);
Status DeleteBlocksOf(store::Store& store, const Settings& settings, std::uint64_t owner);

}  // namespace coldbase::db
