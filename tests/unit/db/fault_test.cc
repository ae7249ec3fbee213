// Outages, rival servers and damage: the answer is the right rows or an error.
#include "db/harness.h"

namespace coldbase::db {
namespace {

class Doubt : public OneServer {
 protected:
  void CommitInDoubt(const Items& items, SwapFault fault) {
    Client client(server_);
    Must(client.AddAll(items));
    server_.faults.CutAtNextSwap(fault);
    ASSERT_TRUE(FailsWith(client.Commit(), ErrorCode::kUnknownOutcome));
    EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kUnreachable));
    server_.faults.down = false;
  }
};

TEST_F(Doubt, ARefusedCommitIsNotStored) {
  Client client(server_);
  Must(client.Add({.id = 1}));
  server_.faults.down = true;
  EXPECT_TRUE(FailsWith(client.Commit(), ErrorCode::kUnreachable));
  server_.faults.down = false;
  EXPECT_EQ(Must(server_.Read()), Items());
}

TEST_F(Doubt, ALostReplyIsSettledBeforeTheCommitReturns) {
  server_.faults.next_swap = SwapFault::kReplyLost;
  server_.Load(Numbered(0, 2));
  server_.faults.next_swap = SwapFault::kDelayed;
  server_.Load(Numbered(2, 4));
  EXPECT_FALSE(Must(server_.faults.land()));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 4));
}

TEST_F(Doubt, AnUnknownOutcomeIsSettledBeforeTheNextRead) {
  CommitInDoubt(Numbered(0, 2), SwapFault::kReplyLost);
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 2));
  CommitInDoubt(Numbered(2, 4), SwapFault::kDelayed);
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 4));
  EXPECT_FALSE(Must(server_.faults.land()));
}

TEST_F(Doubt, ACommitInDoubtStillKeepsItsKeyUnique) {
  CommitInDoubt(Numbered(0, 1), SwapFault::kReplyLost);
  Client client(server_);
  Status status = client.Add({.id = 0});
  if (status) status = client.Commit();
  EXPECT_TRUE(status.Is(ErrorCode::kConflict) || status.Is(ErrorCode::kDuplicateKey));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 1));
}

TEST_F(Doubt, AWriteThatLandsAfterARestartIsSeen) {
  CommitInDoubt(Numbered(0, 2), SwapFault::kDelayed);
  server_.Kill();
  server_.Start();
  EXPECT_EQ(Must(server_.Read()), Items());
  ASSERT_TRUE(Must(server_.faults.land()));
  server_.Load(Numbered(2, 3));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 3));
}

TEST_F(Doubt, ADelayedWriteLosesToARivalAlsoALapLater) {
  CommitInDoubt(Numbered(0, 2), SwapFault::kDelayed);
  Server other(store_, true);
  other.Load(Numbered(5, 6));
  other.LapRing();
  EXPECT_FALSE(Must(server_.faults.land()));
  EXPECT_EQ(Must(server_.Read()), Numbered(5, 6));
}

TEST_F(Doubt, ALoadCutAtAnySwapIsWholeOrAbsentAndLeavesNothingBehind) {
  for (const SwapFault fault : {SwapFault::kReplyLost, SwapFault::kDelayed}) {
    Status status = Fail(ErrorCode::kUnreachable, "");
    for (int cut = 0; !status; ++cut) {
      SCOPED_TRACE(cut);
      int left = cut;
      std::function<void()> count = [&] {
        if (left-- == 0) return server_.faults.CutAtNextSwap(fault);
        server_.faults.before_swap = count;
      };
      {
        Client client(server_);
        server_.faults.before_swap = count;
        status = client.AddAll(Numbered(0, 60));
        if (status) status = client.Commit();
      }
      server_.faults.before_swap = nullptr;
      server_.faults.down = false;
      server_.RunMaintenance();
      const bool stored = status || status.Is(ErrorCode::kUnknownOutcome);
      ASSERT_EQ(Must(server_.Read()), stored ? Numbered(0, 60) : Items());
      Must(server_.database().TruncateTable(Client(server_).table()));
      server_.RunMaintenance();
      ASSERT_EQ(RunBlocks().size(), 0U);
    }
  }
}

class TwoServers : public OneServer {
 protected:
  Server other_{store_, true};
};

TEST_F(TwoServers, JoiningTakesConsent) {
  Server stranger(store_);
  const auto slots = store_.slots;
  EXPECT_TRUE(FailsWith(stranger.Read(), ErrorCode::kRefused));
  EXPECT_TRUE(FailsWith(stranger.database().ddl().DropTable("t", OutagePolicy::kQueue),
                        ErrorCode::kRefused));
  stranger.database().ddl().QueueDrop("t", "");
  EXPECT_TRUE(FailsWith(stranger.database().RunMaintenance(), ErrorCode::kRefused));
  EXPECT_TRUE(store_.slots == slots);
}

TEST_F(TwoServers, OnlyTheSameKeyIsAConflict) {
  Client same_id(server_);
  Client same_code(server_);
  Client apart(server_);
  Must(same_id.Add({.id = 1}));
  Must(same_code.Add({.id = 20, .code = 2}));
  Must(apart.Add({3, 3, 3, "numbered"}));
  other_.Load(Numbered(1, 3));
  EXPECT_TRUE(FailsWith(same_id.Commit(), ErrorCode::kConflict));
  EXPECT_TRUE(FailsWith(same_code.Commit(), ErrorCode::kConflict));
  Must(apart.Commit());
  EXPECT_EQ(Must(other_.Read()), Numbered(1, 4));
}

TEST_F(TwoServers, AnUpdateDoesNotBringBackARowDeletedElsewhere) {
  const Item item{.id = 1};
  server_.Load({item});
  Client updater(server_);
  Client deleter(other_);
  Must(updater.Change(item, {.id = 1, .text = "new"}));
  Must(deleter.Remove(item));
  Must(deleter.Commit());
  EXPECT_TRUE(FailsWith(updater.Commit(), ErrorCode::kConflict));
  EXPECT_EQ(Must(server_.Read()), Items());
}

TEST_F(TwoServers, AnUpdateDoesNotBringBackARowTruncatedElsewhere) {
  const Item item{.id = 1};
  server_.Load({item});
  Client updater(server_);
  Must(updater.LockRow(item.id));
  Must(other_.database().TruncateTable(updater.table()));
  Must(server_.database().Sync());
  Must(updater.Change(item, {.id = 1, .text = "new"}));
  EXPECT_TRUE(FailsWith(updater.Commit(), ErrorCode::kConflict));
  EXPECT_EQ(Must(server_.Read()), Items());
}

TEST_F(TwoServers, AConflictInsideARunOrALappedEntryIsNoticed) {
  Client client(server_);
  Must(client.Add({.id = 50}));
  other_.Load(Numbered(0, 100));
  EXPECT_TRUE(FailsWith(client.Commit(), ErrorCode::kConflict));
  Must(client.Add({.id = 100}));
  other_.Load(Numbered(100, 101));
  other_.LapRing();
  EXPECT_TRUE(FailsWith(client.Commit(), ErrorCode::kConflict));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 101));
}

TEST_F(TwoServers, AReaderCatchesUpFromAnyDistance) {
  std::uint64_t rows = 0;
  for (std::uint64_t behind = 1; behind <= 2 * other_.settings.ring_slots + 1; ++behind) {
    for (std::uint64_t i = 0; i < behind; ++i, ++rows) other_.Load(Numbered(rows, rows + 1));
    ASSERT_EQ(Must(server_.Read()), Numbered(0, rows));
  }
}

TEST_F(TwoServers, APausedLoadSurvivesCollectorsWhileItsLeaseLasts) {
  Client loader(server_);
  Must(loader.AddAll(Numbered(0, 100)));
  server_.RunMaintenance();
  other_.RunMaintenance();
  Must(loader.Commit());
  EXPECT_EQ(Must(other_.Read()), Numbered(0, 100));
}

TEST_F(TwoServers, ALoadThatWasTakenForDeadCannotCommit) {
  other_.settings.reservation_lease_ms = 0;
  Client loader(server_);
  Must(loader.AddAll(Numbered(0, 100)));
  other_.RunMaintenance();
  EXPECT_EQ(RunBlocks().size(), 0U);
  EXPECT_TRUE(FailsWith(loader.Commit(), ErrorCode::kConflict));
  server_.RunMaintenance();
  EXPECT_EQ(Must(server_.Read()), Items());
  EXPECT_EQ(RunBlocks().size(), 0U);
}

TEST_F(TwoServers, ACheckpointSurvivesASweepBeforeItIsPublished) {
  server_.Load(Numbered(0, 3));
  server_.faults.before_swap = [&] { Must(other_.database().garbage_collector().Sweep()); };
  Must(server_.database().journal().Checkpoint());
  other_.Restart();
  EXPECT_EQ(Must(other_.Read()), Numbered(0, 3));
}

TEST_F(TwoServers, AMergeThatLosesItsRaceChangesNothing) {
  server_.Load(Numbered(0, 100));
  server_.Load(Numbered(100, 200));
  server_.faults.before_swap = [&] { other_.Compact(); };
  server_.Compact();
  server_.RunMaintenance();
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 200));
}

TEST_F(TwoServers, AReaderThatOutlivesItsRunsGetsSnapshotTooOld) {
  server_.Load(Numbered(0, 100));
  server_.Load(Numbered(100, 200));
  other_.settings.cache_bytes = 0;
  Client reader(other_);
  Must(reader.TakeSnapshot());
  server_.settings.reclaim_delay_ms = 3'600'000;
  server_.Compact();
  server_.RunMaintenance();
  EXPECT_EQ(Must(reader.Rows()), Numbered(0, 200));
  server_.settings.reclaim_delay_ms = 0;
  server_.RunMaintenance();
  EXPECT_TRUE(FailsWith(reader.Rows(), ErrorCode::kSnapshotTooOld));
}

using Reclaiming = OneServer;

TEST_F(Reclaiming, ARollbackLeavesNoBlock) {
  Client client(server_);
  Must(client.AddAll(Numbered(0, 300)));
  ASSERT_NE(RunBlocks().size(), 0U);
  client.RollBack();
  Must(server_.database().garbage_collector().Reclaim());
  EXPECT_EQ(RunBlocks().size(), 0U);
}

TEST_F(Reclaiming, AKilledLoadLeavesNoBlock) {
  Must(Client(server_).AddAll(Numbered(0, 300)));
  server_.Kill();
  ASSERT_NE(RunBlocks().size(), 0U);
  server_.Start();
  server_.RunMaintenance();
  EXPECT_EQ(RunBlocks().size(), 0U);
}

TEST_F(Reclaiming, ADropFreesSpaceInAStoreThatTakesNoMoreBlocks) {
  server_.Load(Numbered(0, 300));
  const std::vector<std::string> dropped = RunBlocks();
  server_.Create("kept");
  server_.Load(Numbered(0, 1), "kept");
  Must(server_.database().journal().Checkpoint());
  Must(server_.database().ddl().DropTable("t", OutagePolicy::kFail));
  server_.settings.memtable_bytes = 0;
  server_.faults.puts_fail = true;
  EXPECT_FALSE(server_.database().RunMaintenance());
  EXPECT_FALSE(store_.blocks.contains(dropped.at(0)));
}

TEST_F(Reclaiming, ASweepLeavesOnlyTheCheckpointInUse) {
  server_.faults.next_swap = SwapFault::kDelayed;
  EXPECT_FALSE(server_.database().journal().Checkpoint());
  server_.LapRing();
  Must(server_.database().garbage_collector().Sweep());
  EXPECT_EQ(BlockKeys(store_, BlockSpace::kCheckpoint).size(),
            Must(ReadRoot(store_, server_.settings.NewDeadline())).parts.size());
}

class Damage : public OneServer {
 protected:
  // Starts a server on the damaged store, lets it try its maintenance, and then undoes the damage.
  Result<Items> ReadAfter(const std::function<void()>& damage) {
    server_.Kill();
    const auto slots = store_.slots;
    const auto blocks = store_.blocks;
    damage();
    const std::vector<std::string> runs = RunBlocks();
    server_.Start();
    Result<Items> rows = server_.Read();
    static_cast<void>(server_.database().RunMaintenance());
    EXPECT_TRUE(std::ranges::includes(RunBlocks(), runs)) << "blocks were deleted";
    server_.Kill();
    // An older lease would be a store that has gone back in time.
    std::erase_if(store_.slots, [](const auto& slot) { return !slot.first.starts_with("lease"); });
    store_.slots.insert(slots.begin(), slots.end());
    store_.blocks = blocks;
    return rows;
  }

  void ExpectEachBlockNeeded(const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
      EXPECT_TRUE(FailsWith(ReadAfter([&] { store_.blocks.erase(key); }), ErrorCode::kMissing));
      EXPECT_TRUE(FailsWith(ReadAfter([&] { Flip(store_.blocks[key]); }), ErrorCode::kCorrupt));
    }
  }

  void ExpectSlotNeeded(const std::string& name) {
    SCOPED_TRACE(name);
    EXPECT_TRUE(FailsWith(ReadAfter([&] { store_.slots.erase(name); }), ErrorCode::kMissing));
    EXPECT_TRUE(FailsWith(ReadAfter([&] { Flip(store_.slots[name].tag); }), ErrorCode::kCorrupt));
    EXPECT_TRUE(FailsWith(ReadAfter([&] { Flip(store_.slots[name].body); }), ErrorCode::kCorrupt));
  }

  // Commits one row, and gives the slot that took it.
  std::string SlotOfRow(std::uint64_t id) {
    const auto before = store_.slots;
    server_.Load(Numbered(id, id + 1));
    for (const auto& [name, slot] : store_.slots) {
      if (name.starts_with("slot") && (!before.contains(name) || before.at(name) != slot))
        return name;
    }
    throw std::logic_error("no slot changed");
  }

  static void Flip(std::string& bytes) { bytes.at(bytes.size() / 2) ^= 1; }
};

TEST_F(Damage, ABlockOfARunIsMissingOrCorrupt) {
  server_.settings.write_buffer_bytes = 64 << 20;
  Items items = Numbered(0, 8);
  for (Item& item : items) item.text.resize(700'000);
  server_.Load(items);
  const std::vector<std::string> keys = RunBlocks();
  ASSERT_GT(keys.size(), 4U);
  ExpectEachBlockNeeded(keys);
}

TEST_F(Damage, ABlockOfTheCheckpointIsMissingOrCorrupt) {
  for (std::uint64_t id = 0; id < 2; ++id) {
    server_.Load(Numbered(id, id + 1));
    Must(server_.database().journal().Checkpoint());
  }
  const std::vector<std::string> keys = BlockKeys(store_, BlockSpace::kCheckpoint);
  ASSERT_FALSE(keys.empty());
  ExpectEachBlockNeeded(keys);
}

TEST_F(Damage, TheRootOrAnEntryInTheMiddleIsMissed) {
  const std::string middle = SlotOfRow(0);
  server_.Load(Numbered(1, 100));
  ExpectSlotNeeded(middle);
  ExpectSlotNeeded("root");
}

TEST_F(Damage, TheLastEntryOfALaterLapIsMissed) {
  server_.LapRing();
  ExpectSlotNeeded(SlotOfRow(0));
}

TEST_F(Damage, TheLastEntryOfTheFirstLapIsMissedAfterACleanStop) {
  const std::string last = SlotOfRow(0);
  server_.Stop();
  const Result<Items> rows = ReadAfter([&] { store_.slots.erase(last); });
  EXPECT_TRUE(rows.Is(ErrorCode::kMissing) || Must(rows) == Numbered(0, 1));
}

TEST_F(Damage, ALostRootIsNotReplaced) {
  server_.Load(Numbered(0, 1));
  server_.Kill();
  store_.slots.erase("root");
  server_.Start();
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kMissing));
  EXPECT_FALSE(store_.slots.contains("root"));
}

TEST_F(Damage, ARunningServerNoticesAStoreThatWentBackInTime) {
  const auto slots = store_.slots;
  server_.Load(Numbered(0, 1));
  store_.slots = slots;
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kMissing));
}

TEST_F(Damage, AMergeThatMeetsItReplacesNothing) {
  server_.Load(Numbered(0, 100));
  server_.Load(Numbered(100, 200));
  const auto blocks = store_.blocks;
  for (const std::string& key : RunBlocks()) Flip(store_.blocks[key]);
  EXPECT_TRUE(FailsWith(server_.database().compactor().CompactAll(Client(server_).table(), nullptr),
                        ErrorCode::kCorrupt));
  Must(server_.database().garbage_collector().Reclaim());
  for (auto& [key, bytes] : store_.blocks) {
    if (blocks.contains(key)) bytes = blocks.at(key);
  }
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 200));
}

}  // namespace
}  // namespace coldbase::db
