#include "db/journal/checkpoint.h"

#include <fmt/core.h>

#include <optional>

#include "base/crash_point.h"
#include "base/random.h"
#include "db/catalog/image.h"
#include "db/catalog/replay.h"
#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::size_t kMaxParts = 64;
constexpr std::size_t kMaxBatchBytes = std::size_t{8} << 20;
constexpr std::uint64_t kImageBytesPerTable = 4096;  // A generous estimate, without rows.
constexpr std::uint64_t kToleratedImageBytes = std::uint64_t{1} << 20;

struct PartContents {
  std::variant<CatalogImage, std::vector<JournalEntry>> contents;

  static auto Fields(auto& self) { return std::tie(self.contents); }
};

Status ApplyPart(const CheckpointPart& part, std::string_view sealed, Catalog& catalog) {
  CB_ASSIGN(auto stored, format::UnsealRecord<PartContents>(format::Kind::kCheckpointBlock,
                                                            part.extent().address.Key(), sealed));
  if (auto* image = std::get_if<CatalogImage>(&stored.contents)) {
    CB_ASSIGN(catalog, FromImage(std::move(*image)));
    return {};
  }
  for (const JournalEntry& entry : std::get<std::vector<JournalEntry>>(stored.contents)) {
    CB_TRY(Replay(entry, catalog));
  }
  return {};
}

// Returns nullopt if a part is missing.
Result<std::optional<Catalog>> LoadParts(store::Store& store, const Settings& settings,
                                         const Root& root) {
  std::vector<BlockExtent> extents;
  extents.reserve(root.parts.size());
  for (const CheckpointPart& part : root.parts) extents.push_back(part.extent());
  CB_ASSIGN(const auto blocks, FetchBlocks(store, settings, extents));
  Catalog catalog;
  Status status;
  for (std::size_t i = 0; i < blocks.size() && status; ++i) {
    const std::optional<std::string>& block = blocks[i];
    if (!block) return std::nullopt;
    status = ApplyPart(root.parts[i], *block, catalog);
  }
  if (status && catalog.number != root.covered) {
    status = Fail(ErrorCode::kCorrupt, "it ends at the wrong entry");
  }
  if (!status)
    return WithContext(fmt::format("the checkpoint in {}", store.Describe()), status.error());
  return catalog;
}

// An image has the rows of the memtables. If tables with such rows are dropped and little is
// written afterwards, no batches would ever outgrow the image, and its space would not come back.
bool ImageHasDroppedRows(const Root& root, std::span<const JournalEntry> entries,
                         const Catalog& catalog) {
  const auto removes_rows = [](const Operation& operation) {
    return std::holds_alternative<DropTable>(operation) ||
           std::holds_alternative<ReplaceSqlTables>(operation) ||
           std::holds_alternative<EndDrop>(operation) ||
           std::holds_alternative<TruncateTable>(operation);
  };
  const std::uint64_t needed = catalog.memory_bytes + catalog.tables.size() * kImageBytesPerTable;
  return root.parts.front().bytes > needed + kToleratedImageBytes &&
         std::ranges::any_of(entries, [&](const JournalEntry& entry) {
           return std::ranges::any_of(entry.operations, removes_rows);
         });
}

// Returns the entries since the checkpoint, or nullopt if it is time for a new image.
Result<std::optional<std::vector<JournalEntry>>> ReadBatch(const Settings& settings,
                                                           const Ring& ring, const Root& root,
                                                           const Catalog& catalog) {
  const std::uint64_t last = catalog.number;
  if (root.parts.empty() || root.parts.size() >= kMaxParts) return std::nullopt;
  std::uint64_t earlier_bytes = 0;
  for (const CheckpointPart& part : std::span(root.parts).subspan(1)) earlier_bytes += part.bytes;
  std::vector<JournalEntry> entries;
  std::uint64_t bytes = 0;
  while (root.covered + entries.size() < last) {
    CB_ASSIGN(Ring::Batch batch,
              ring.Read(root.covered + entries.size() + 1, last, settings.NewDeadline()));
    bytes += batch.bytes;
    if (batch.entries.empty() || bytes > kMaxBatchBytes ||
        earlier_bytes + bytes > root.parts.front().bytes) {
      return std::nullopt;
    }
    std::ranges::move(batch.entries, std::back_inserter(entries));
  }
  if (ImageHasDroppedRows(root, entries, catalog)) return std::nullopt;
  return entries;
}

Result<CheckpointPart> WritePart(store::Store& store, const Settings& settings, const Root& root,
                                 const PartContents& contents) {
  CheckpointPart part{.id = RandomId(), .generation = root.generation};
  const BlockAddress address = part.extent().address;
  const std::string sealed =
      format::SealRecord(format::Kind::kCheckpointBlock, address.Key(), contents);
  part.bytes = sealed.size();
  std::vector<store::Block> chunks;
  AppendChunks(chunks, address, sealed);
  CB_TRY(PutChunks(store, settings, chunks));
  return part;
}

// Steps 2 to 4 of checkpoint.h. Returns false if the stored root is no longer `root`.
Result<bool> PublishPart(store::Store& store, const Settings& settings, const Root& root,
                         const PartContents& contents, std::uint64_t covered) {
  Root next = root;
  ++next.generation;
  next.covered = covered;
  if (std::holds_alternative<CatalogImage>(contents.contents)) next.parts.clear();
  CB_ASSIGN(const CheckpointPart part, WritePart(store, settings, root, contents));
  next.parts.push_back(part);

  CrashPoint("checkpoint-written");
  auto advanced = AdvanceRoot(store, next, settings.NewDeadline());
  // The store is correct whether or not the write landed, so an unknown outcome is a plain failure.
  if (!advanced) return Fail(AsDefiniteFailure(advanced.error()));
  // A failed deletion is ignored, because the sweep for orphans finds the blocks later.
  if (!*advanced) {
    static_cast<void>(DeleteBlocksOf(store, settings, part.id));
    return false;
  }
  CrashPoint("checkpoint-published");
  for (const CheckpointPart& old : root.parts) {
    if (!next.Names(old.id) && !DeleteBlocksOf(store, settings, old.id)) break;
  }
  return true;
}

}  // namespace

Result<Catalog> LoadCheckpoint(store::Store& store, const Settings& settings) {
  CB_ASSIGN(Root root, ReadRoot(store, settings.NewDeadline()));
  while (true) {
    CB_ASSIGN(std::optional<Catalog> catalog, LoadParts(store, settings, root));
    if (catalog) return std::move(*catalog);
    // A newer checkpoint may have replaced the missing part. If the root is unchanged, it is lost.
    const std::uint64_t generation = root.generation;
    CB_ASSIGN(root, ReadRoot(store, settings.NewDeadline()));
    if (root.generation == generation) {
      return Fail(ErrorCode::kMissing,
                  fmt::format("a block of the checkpoint is missing from {}; restore the store",
                              store.Describe()));
    }
  }
}

Result<std::uint64_t> WriteCheckpoint(store::Store& store, const Settings& settings,
                                      const Ring& ring, const Catalog& catalog) {
  CB_ASSIGN(const Root root, ReadRoot(store, settings.NewDeadline()));
  if (root.store_id != ring.store_id()) {
    return Fail(ErrorCode::kMissing,
                fmt::format("{} has been replaced; restart this server", store.Describe()));
  }
  if (root.covered >= catalog.number) return root.covered;

  CB_ASSIGN(auto entries, ReadBatch(settings, ring, root, catalog));
  const PartContents contents =
      entries ? PartContents{std::move(*entries)} : PartContents{ToImage(catalog)};
  CB_ASSIGN(const bool published, PublishPart(store, settings, root, contents, catalog.number));
  return published ? catalog.number : root.covered;
}

Result<bool> ReplaceCheckpoint(store::Store& store, const Settings& settings, const Root& root,
                               const Catalog& catalog) {
  return PublishPart(store, settings, root, {ToImage(catalog)}, catalog.number);
}

}  // namespace coldbase::db
