#include "db/run/block_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "format/envelope.h"

namespace coldbase::db {
namespace {

constexpr std::uint64_t kMaxPrefetchBytes = 16 << 20;

// Only a block's head says which columns are stored separately, and how large they are. To need
// one round trip, the reader asks for the first chunk of each wanted column along with the head. So
// the sizes here are estimates, and none is more than a chunk.
void AddFirstChunks(std::vector<BlockExtent>& extents, const BlockRequest& request) {
  const std::uint64_t share = request.place.bytes / (request.columns.size() + 1);
  const std::uint64_t bytes = std::clamp<std::uint64_t>(share, 1, kChunkBytes);
  if (!request.partial) extents.push_back({request.address(), bytes});
  for (const std::uint32_t column : request.columns) {
    if (!Node{.data = request.partial}.Has({&column, 1}))
      extents.push_back({request.address().OfColumn(column), bytes});
  }
}

}  // namespace

BlockRequest BlockRequest::RootOf(const Run& run, std::size_t columns) {
  BlockRequest request{run.id, {run.root_ordinal, run.root_bytes}, run.height > 0};
  request.columns.resize(request.directory ? 0 : columns);
  std::iota(request.columns.begin(), request.columns.end(), 0);
  return request;
}

Result<format::SharedPayload> BlockReader::Open(format::Kind kind, const BlockExtent& extent,
                                                Chunk first_chunk) {
  Chunk bytes = std::move(first_chunk);
  if (bytes && extent.bytes > kChunkBytes) {
    CB_ASSIGN(auto whole, FetchBlocks(store_, settings_, {&extent, 1}));
    bytes = std::move(whole.front());
  }
  if (!bytes) return Fail(ErrorCode::kMissing, "");
  auto sealed = std::make_shared<const std::string>(std::move(*bytes));
  const Result<std::string_view> payload = format::Unseal(kind, extent.address.Key(), *sealed);
  if (!payload) return Fail(payload.error());
  return format::SharedPayload{std::move(sealed), *payload};
}

Result<Node> BlockReader::Assemble(const BlockRequest& request,
                                   std::span<const BlockExtent> extents,
                                   std::span<Chunk> first_chunks) {
  if (request.directory) {
    CB_ASSIGN(const auto payload,
              Open(format::Kind::kDirectoryBlock, {request.address(), request.place.bytes},
                   std::move(first_chunks.front())));
    CB_ASSIGN(Directory entries, format::DecodeDirectory(payload.bytes));
    return Node{.directory = std::make_shared<const Directory>(std::move(entries))};
  }
  Node node{.data = request.partial};
  if (!node) {
    // A head always fits one chunk. Any other block has the size that its directory gives.
    Chunk& chunk = first_chunks.front();
    const bool is_head = chunk && chunk->starts_with(static_cast<char>(format::Kind::kBlockHead));
    const format::Kind kind = is_head ? format::Kind::kBlockHead : format::Kind::kDataBlock;
    CB_ASSIGN(auto payload,
              Open(kind, {request.address(), is_head ? 0 : request.place.bytes}, std::move(chunk)));
    CB_ASSIGN(node.data, format::DataBlock::Parse(kind, std::move(payload)));
  }
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const std::optional<std::uint32_t> column = extents[i].address.column;
    if (!column || node.Has({&*column, 1})) continue;
    const std::uint64_t bytes = node.data->SeparateBytes(*column) + format::kEnvelopeBytes;
    CB_ASSIGN(auto payload,
              Open(format::Kind::kColumn, {extents[i].address, bytes}, std::move(first_chunks[i])));
    CB_TRY(node.data->Attach(*column, std::move(payload)));
  }
  if (request.partial) cache_.UpdateSize(request.address(), *request.partial);
  return node;
}

Result<std::vector<Result<Node>>> BlockReader::FetchEach(std::span<const BlockRequest> requests) {
  std::vector<BlockExtent> extents;
  std::vector<std::size_t> starts;
  for (const BlockRequest& request : requests) {
    starts.push_back(extents.size());
    AddFirstChunks(extents, request);
  }
  starts.push_back(extents.size());
  CB_ASSIGN(std::vector<Chunk> chunks, FetchBlocks(store_, settings_, extents));
  std::vector<Result<Node>> nodes;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const std::size_t count = starts[i + 1] - starts[i];
    nodes.push_back(Assemble(requests[i], std::span(extents).subspan(starts[i], count),
                             std::span(chunks).subspan(starts[i], count)));
    if (nodes.back().Is(ErrorCode::kUnreachable)) return Fail(nodes.back().error());
  }
  return nodes;
}

Result<std::vector<Node>> BlockReader::FetchRequiring(std::size_t required,
                                                      std::span<const BlockRequest> requests) {
  CB_ASSIGN(std::vector<Result<Node>> fetched, FetchEach(requests));
  std::vector<Node> nodes;
  for (Result<Node>& node : fetched) {
    if (!node && nodes.size() < required) {
      const BlockAddress address = requests[nodes.size()].address();
      if (node.Is(ErrorCode::kMissing)) return ExplainAbsence(address);
      return WithContext(fmt::format("block {} in {}", Hex(address.Key()), store_.Describe()),
                         node.error());
    }
    nodes.push_back(node ? std::move(*node) : Node());
  }
  return nodes;
}

std::uint64_t BlockReader::PrefetchLimit() const {
  return std::min<std::uint64_t>(settings_.cache_bytes / 4, kMaxPrefetchBytes);
}

Status BlockReader::Prefetch(std::span<const BlockRequest> requests) {
  CB_ASSIGN(const std::vector<Result<Node>> nodes, FetchEach(requests));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i]) cache_.Insert(requests[i].address(), *nodes[i]);
  }
  return {};
}

Status BlockReader::PrefetchUncached(std::vector<BlockRequest> requests) {
  std::uint64_t room = PrefetchLimit();
  std::erase_if(requests, [&](const BlockRequest& request) {
    if (request.place.bytes > room || cache_.Peek(request.address())) return true;
    room -= request.place.bytes;
    return false;
  });
  return Prefetch(requests);
}

Failure BlockReader::ExplainAbsence(const BlockAddress& address) {
  CB_ASSIGN(const bool reclaimed, was_reclaimed_(address.owner));
  if (reclaimed) {
    return Fail(ErrorCode::kSnapshotTooOld,
                "snapshot too old: its blocks have been reclaimed; retry the transaction, or raise "
                "hbase_reclaim_delay on every server");
  }
  return Fail(ErrorCode::kMissing,
              fmt::format("block {} is missing from {}", Hex(address.Key()), store_.Describe()));
}

}  // namespace coldbase::db
