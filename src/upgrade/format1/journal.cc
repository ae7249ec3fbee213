#include "upgrade/format1/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "db/journal/ring.h"
#include "db/run/block_address.h"
#include "upgrade/format1/reader.h"

namespace coldbase::upgrade::format1 {
namespace {

// The ring may hold a gigabyte. ListServers reads its newest entries, up to this size.
constexpr std::uint64_t kHistoryBytes = std::uint64_t{64} << 20;

Result<std::optional<JournalEntry>> UnsealEntry(const store::Slot& slot) {
  return Unseal<JournalEntry>(format::Kind::kJournalEntry, slot.tag, slot.body);
}

Status ApplyCheckpointPart(const db::BlockExtent& extent, std::string_view sealed, State& state) {
  CB_ASSIGN(auto part,
            Unseal<PartContents>(format::Kind::kCheckpointBlock, extent.address.Key(), sealed));
  if (!part) return Fail(ErrorCode::kCorrupt, "a block of its checkpoint is in another format");
  if (auto* image = std::get_if<Image>(&part->contents)) {
    CB_ASSIGN(state, StateOf(std::move(*image)));
    return {};
  }
  for (const JournalEntry& entry : std::get<std::vector<JournalEntry>>(part->contents)) {
    CB_TRY(Replay(entry, state));
  }
  return {};
}

Status ReplayCheckpoint(store::Store& store, const db::Settings& settings, Journal& journal) {
  std::vector<db::BlockExtent> extents;
  extents.reserve(journal.root.parts.size());
  for (const db::CheckpointPart& part : journal.root.parts) extents.push_back(part.extent());
  CB_ASSIGN(const auto blocks, db::FetchBlocks(store, settings, extents));
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const std::optional<std::string>& block = blocks[i];
    if (!block) {
      return Fail(ErrorCode::kMissing, "a block of the checkpoint is missing; restore the store");
    }
    CB_TRY(ApplyCheckpointPart(extents[i], *block, journal.state));
  }
  if (journal.state.number == journal.root.covered) return {};
  return Fail(ErrorCode::kCorrupt, "the checkpoint ends at the wrong entry; restore the store");
}

Status ReplayRing(store::Store& store, const db::Settings& settings, Journal& journal) {
  const auto overwritten = [] {
    return Fail(ErrorCode::kMissing, "the journal has run past its checkpoint; restore the store");
  };
  State& state = journal.state;
  const db::Ring ring(store, journal.root);
  CB_ASSIGN(const auto last, ring.FindLastCheckingAllSlots(state.number, settings.NewDeadline()));
  if (!last) return overwritten();
  while (state.number < *last) {
    CB_ASSIGN(const auto slots, ring.ReadSlots(state.number + 1, *last, settings.NewDeadline()));
    if (slots.empty()) return overwritten();
    for (const store::Slot& slot : slots) {
      const auto entry = UnsealEntry(slot);
      if (!entry)
        return WithContext(fmt::format("journal entry {}", state.number + 1), entry.error());
      if (!*entry) {
        ++state.number;
        journal.has_barrier = true;
        return {};
      }
      CB_TRY(Replay(**entry, state));
    }
  }
  return {};
}

}  // namespace

Result<std::optional<db::Root>> ReadRoot(store::Store& store, Deadline deadline) {
  CB_ASSIGN(const store::Slot slot, db::ReadRootSlot(store, deadline));
  const auto stored = Unseal<Root>(format::Kind::kRoot, db::kRootSlotName, slot.body);
  if (!stored) return WithContext(db::DescribeRoot(store), stored.error());
  if (!*stored) return std::nullopt;
  const Root& old = **stored;
  db::Root root{old.store_id, old.generation, old.creator, old.ring_slots, old.covered};
  for (const CheckpointPart& part : old.parts) {
    root.parts.push_back({part.id, part.generation, part.bytes});
  }
  CB_TRY(db::CheckRoot(store, root, slot.tag));
  return root;
}

Result<std::optional<Journal>> ReadJournal(store::Store& store, const db::Settings& settings) {
  CB_ASSIGN(std::optional<db::Root> root, ReadRoot(store, settings.NewDeadline()));
  while (root) {
    Journal journal{*root};
    Status status = ReplayCheckpoint(store, settings, journal);
    if (status) status = ReplayRing(store, settings, journal);
    if (status && !journal.has_barrier) return journal;
    if (status || status.Is(ErrorCode::kMissing)) {
      // A newer checkpoint frees the blocks and the slots that were being read. And once an upgrade
      // has finished, an entry of format 2 need not be its barrier. Both change the root.
      CB_ASSIGN(root, ReadRoot(store, settings.NewDeadline()));
      if (!root || root->generation != journal.root.generation) continue;
    }
    if (!status) return WithContext(store.Describe(), status.error());
    return journal;
  }
  return std::nullopt;
}

Result<std::set<std::uint64_t>> ListServers(store::Store& store, const db::Settings& settings,
                                            const Journal& journal) {
  const State& state = journal.state;
  std::set<std::uint64_t> servers;
  for (const auto& [sql_server, server] : state.sql_servers) servers.insert(server);
  for (const auto& [server, token] : state.acknowledged_names) servers.insert(server);
  for (const auto& [id, prepared] : state.prepared) servers.insert(prepared.server);

  // The state remembers one server for each @@server_id, and servers often share the default id.
  // The entries tell such servers apart.
  const db::Ring ring(store, journal.root);
  const std::uint64_t oldest = state.number < ring.slots() ? 1 : state.number - ring.slots() + 1;
  std::uint64_t bytes = 0;
  for (std::uint64_t last = state.number; last >= oldest && bytes < kHistoryBytes;) {
    const std::uint64_t first = last + 1 - std::min(last + 1 - oldest, db::Ring::kEntriesPerRead);
    const auto slots = ring.ReadSlots(first, last, settings.NewDeadline());
    // The checkpoint covers these entries, so damage to them does not keep the store from opening.
    if (slots.Is(ErrorCode::kMissing) || slots.Is(ErrorCode::kCorrupt)) break;
    if (!slots) return Fail(slots.error());
    for (const store::Slot& slot : *slots) {
      bytes += slot.body.size();
      const std::optional<JournalEntry> entry = UnsealEntry(slot).value_or(std::nullopt);
      if (entry && entry->sql_server != 0) servers.insert(entry->server);
    }
    last = first - 1;
  }
  return servers;
}

}  // namespace coldbase::upgrade::format1
