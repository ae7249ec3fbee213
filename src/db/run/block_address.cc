#include "db/run/block_address.h"

#include <algorithm>

#include "base/bytes.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kNumberWidth = 6;
constexpr std::size_t kChunkWidth = 3;
constexpr std::size_t kColumnWidth = 2;
constexpr std::size_t kBytesPerRequest = std::size_t{16} << 20;
constexpr std::size_t kChunksPerRequest = 4096;
constexpr std::size_t kKeysPerDelete = 512;

// The column comes last, so that the store keeps the first chunks of a block's columns together.
std::string ChunkKey(const BlockAddress& address, std::uint64_t chunk) {
  static_assert(8 + 1 + kNumberWidth + kChunkWidth == store::kGroupKeyBytes);
  std::string key = BlockAddress{address.owner, address.space, address.number}.Key();
  AppendFixed(key, chunk, kChunkWidth);
  if (address.column) AppendFixed(key, *address.column, kColumnWidth);
  return key;
}

// Returns how many of the chunks in [first, end) fit into one request.
template <typename BytesOf>
std::size_t CountChunksForRequest(std::size_t first, std::size_t end, BytesOf bytes_of) {
  std::size_t count = 0;
  for (std::size_t bytes = 0;
       first + count < end && count < kChunksPerRequest && bytes < kBytesPerRequest; ++count) {
    bytes += bytes_of(first + count);
  }
  return count;
}

}  // namespace

std::string OwnerPrefix(std::uint64_t owner) {
  std::string prefix;
  AppendFixed(prefix, owner, 8);
  return prefix;
}

std::string BlockAddress::Key() const {
  std::string key = OwnerPrefix(owner);
  key.push_back(static_cast<char>(space));
  AppendFixed(key, number, kNumberWidth);
  if (column) AppendFixed(key, *column, kColumnWidth);
  return key;
}

std::optional<BlockAddress> BlockAddress::FromChunkKey(std::string_view key) {
  ByteReader reader(key);
  BlockAddress address{reader.Fixed(8), static_cast<BlockSpace>(reader.Fixed(1)),
                       reader.Fixed(kNumberWidth)};
  reader.Fixed(kChunkWidth);
  if (!reader.rest().empty()) address.column = reader.Fixed(kColumnWidth);
  const bool known = address.space == BlockSpace::kRun || address.space == BlockSpace::kCheckpoint;
  if (!reader.Finished() || !known) return std::nullopt;
  return address;
}

void AppendChunks(std::vector<store::Block>& chunks, const BlockAddress& address,
                  std::string_view sealed) {
  for (std::size_t start = 0; start < sealed.size(); start += kChunkBytes) {
    chunks.push_back(
        {ChunkKey(address, start / kChunkBytes), std::string(sealed.substr(start, kChunkBytes))});
  }
}

Status PutChunks(store::Store& store, const Settings& settings,
                 std::span<const store::Block> chunks) {
  while (!chunks.empty()) {
    const std::size_t count = CountChunksForRequest(
        0, chunks.size(), [&](std::size_t i) { return chunks[i].bytes.size(); });
    auto put = store.PutBlocks(chunks.first(count), settings.NewDeadline());
    // Blocks have no effect until an entry or the root names them. So an unknown outcome is
    // reported as a plain failure.
    if (!put) return Fail(AsDefiniteFailure(put.error()));
    chunks = chunks.subspan(count);
  }
  return {};
}

Result<std::vector<std::optional<std::string>>> FetchBlocks(store::Store& store,
                                                            const Settings& settings,
                                                            std::span<const BlockExtent> blocks) {
  std::vector<std::string> keys;
  std::vector<std::size_t> block_of_key;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    for (std::uint64_t start = 0; start < blocks[block].bytes; start += kChunkBytes) {
      keys.push_back(ChunkKey(blocks[block].address, start / kChunkBytes));
      block_of_key.push_back(block);
    }
  }
  std::vector<std::optional<std::string>> found(blocks.size(), std::string());
  const auto bytes_of = [&](std::size_t key) {
    return std::min(blocks[block_of_key[key]].bytes, kChunkBytes);
  };
  for (std::size_t first = 0, count = 0; first < keys.size(); first += count) {
    count = CountChunksForRequest(first, keys.size(), bytes_of);
    const auto batch = std::span(keys).subspan(first, count);
    CB_ASSIGN(auto chunks, store.GetBlocks(batch, settings.NewDeadline()));
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      std::optional<std::string>& block = found[block_of_key[first + i]];
      std::optional<std::string>& chunk = chunks[i];
      if (!chunk || !block) {
        block.reset();
      } else if (block->empty()) {
        block = std::move(chunk);
      } else {
        block->append(*chunk);
      }
    }
  }
  return found;
}

Status DeleteBlocksOf(store::Store& store, const Settings& settings, std::uint64_t owner) {
  const std::string prefix = OwnerPrefix(owner);
  std::string start = prefix;
  while (true) {
    CB_ASSIGN(auto keys, store.ListBlocks(start, kKeysPerDelete, settings.NewDeadline()));
    std::erase_if(keys, [&](const std::string& key) { return !key.starts_with(prefix); });
    if (!keys.empty()) CB_TRY(store.DeleteBlocks(keys, settings.NewDeadline()));
    if (keys.size() < kKeysPerDelete) return {};
    start = keys.back() + '\0';
  }
}

}  // namespace coldbase::db
