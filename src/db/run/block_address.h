// How blocks are keyed in the store. A block that is longer than kChunkBytes is stored as several
// chunks.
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
  // The id of a run or a checkpoint part. It is random, which spreads writes over regions.
  std::uint64_t owner = 0;
  BlockSpace space = BlockSpace::kRun;
  std::uint64_t number = 0;
  // Set for a column that is stored separately from the head of its data block.
  std::optional<std::uint32_t> column;

  BlockAddress OfColumn(std::uint32_t of) const { return {owner, space, number, of}; }
  // Returns the address of the block's envelope.
  std::string Key() const;
  // Returns nullopt for a key that this version of the format does not make.
  static std::optional<BlockAddress> FromChunkKey(std::string_view key);

  bool operator==(const BlockAddress&) const = default;
};

struct BlockExtent {
  BlockAddress address;
  std::uint64_t bytes = 0;
};

// Returns the common prefix of the keys of all of an owner's blocks.
std::string OwnerPrefix(std::uint64_t owner);

void AppendChunks(std::vector<store::Block>& chunks, const BlockAddress& address,
                  std::string_view sealed);

// Each of the next three functions may make many requests, and gives each its own deadline.
Status PutChunks(store::Store& store, const Settings& settings,
                 std::span<const store::Block> chunks);
// The result has nullopt for a block that lacks any of its chunks.
Result<std::vector<std::optional<std::string>>> FetchBlocks(store::Store& store,
                                                            const Settings& settings,
                                                            std::span<const BlockExtent> blocks);
Status DeleteBlocksOf(store::Store& store, const Settings& settings, std::uint64_t owner);

}  // namespace coldbase::db
