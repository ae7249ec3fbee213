#include "db/run/block_reader.h"

#include <cstdint>

#include <fmt/core.h>

#include "base/bytes.h"
#include "format/envelope.h"

namespace coldbase::db {
namespace {

Result<Node> ParseBlock(const BlockAddress& address, std::string bytes, bool directory) {
  auto sealed = std::make_shared<const std::string>(std::move(bytes));
  const format::Kind kind = directory ? format::Kind::kDirectoryBlock : format::Kind::kDataBlock;
  CB_ASSIGN(const std::string_view payload, format::Unseal(kind, address.Key(), *sealed));
  Node node;
  if (directory) {
    CB_ASSIGN(Directory entries, format::DecodeDirectory(payload));
    node.directory = std::make_shared<const Directory>(std::move(entries));
  } else {
    CB_ASSIGN(node.data, format::DataBlock::Parse(std::move(sealed), payload));
  }
  return node;
}

}  // namespace

Result<std::vector<Node>> BlockReader::Fetch(RunId run, std::span<const format::BlockHandle> places,
                                             bool directories) {
  std::vector<BlockExtent> extents;
  for (const format::BlockHandle& place : places) {
    extents.push_back({{run, BlockSpace::kRun, place.ordinal}, place.bytes});
  }
  CB_ASSIGN(auto blocks, FetchBlocks(store_, settings_, extents));
  std::vector<Node> nodes;
  for (std::optional<std::string>& block : blocks) {
    const BlockAddress& address = extents[nodes.size()].address;
    Result<Node> node = Node();
    if (block) node = ParseBlock(address, std::move(*block), directories);
    if (node && *node) {
      nodes.push_back(std::move(*node));
      continue;
    }
    if (!nodes.empty()) break;
    // The first block is absent if `node` is empty, and damaged if `node` is an error.
    if (node) return ExplainAbsence(address);
    return WithContext(fmt::format("block {} in {}", Hex(address.Key()), store_.Describe()),
                       node.error());
  }
  return nodes;
}

Status BlockReader::Prefetch(std::span<const PrefetchRequest> requests) {
  std::uint64_t room = std::min<std::uint64_t>(settings_.cache_bytes / 16, 8 << 20);
  std::vector<BlockExtent> extents;
  std::vector<bool> directories;
  for (const auto& [run, place, directory] : requests) {
    const BlockAddress address{run, BlockSpace::kRun, place.ordinal};
    if (place.bytes > room || cache_.Peek(address)) continue;
    room -= place.bytes;
    extents.push_back({address, place.bytes});
    directories.push_back(directory);
  }
  CB_ASSIGN(auto blocks, FetchBlocks(store_, settings_, extents));
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!blocks[i]) continue;
    const auto node = ParseBlock(extents[i].address, std::move(*blocks[i]), directories[i]);
    if (node) cache_.Insert(extents[i].address, *node);
  }
  return {};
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
