// Copies of a server, stores that are not where they were, and what may be deleted meanwhile.
#include <filesystem>
#include <thread>

#include "db/harness.h"

namespace coldbase::db {
namespace {

namespace fs = std::filesystem;

class Copies : public OneServer {
 protected:
  Copies() { server_.Load(Numbered(0, 100)); }

  // As `cp -a` would: all files are new.
  void CopyTo(Server& copy) {
    copy.Stop();
    fs::remove_all(copy.directory());
    std::this_thread::sleep_for(
        std::chrono::milliseconds(20));  // A tick of the file system's clock.
    fs::copy(server_.directory(), copy.directory());
    copy.Start();
  }

  static Status Truncate(Server& server) {
    return server.database().TruncateTable(Client(server).table());
  }

  Server copy_{store_};
};

TEST_F(Copies, ACopyReadsAndChangesNothing) {
  Client loader(server_);
  Must(loader.AddAll(Numbered(100, 200)));
  CopyTo(copy_);
  const auto slots = store_.slots;
  const auto blocks = store_.blocks;
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 100));
  EXPECT_TRUE(FailsWith(Truncate(copy_), ErrorCode::kReadOnly));
  EXPECT_TRUE(
      FailsWith(copy_.database().ddl().DropTable("t", OutagePolicy::kFail), ErrorCode::kReadOnly));
  Must(copy_.database().RunMaintenance());
  copy_.Restart();
  Must(copy_.database().RunMaintenance());
  EXPECT_TRUE(store_.slots == slots && store_.blocks == blocks);
  Must(loader.Commit());
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 200));
}

TEST_F(Copies, ATakeoverLeavesTheOriginalReading) {
  server_.Stop();
  CopyTo(copy_);
  Must(copy_.database().TakeOver());
  copy_.Load(Numbered(100, 101));
  copy_.Restart();
  copy_.Load(Numbered(101, 102));
  server_.Start();
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 102));
  EXPECT_TRUE(FailsWith(Truncate(server_), ErrorCode::kReadOnly));
}

TEST_F(Copies, APausedOriginalWritesNothingAfterATakeover) {
  Client late(server_);
  Must(late.Add({.id = 500}));
  CopyTo(copy_);
  Must(copy_.database().TakeOver());
  EXPECT_TRUE(FailsWith(late.Commit(), ErrorCode::kReadOnly));
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 100));
}

TEST_F(Copies, AnOldCopyDoesNotRepeatTheDropsThatItHadQueued) {
  server_.Create("again");
  server_.database().ddl().QueueDrop("again", "");
  CopyTo(copy_);
  server_.Create("again");
  server_.Load(Numbered(0, 1), "again");
  server_.Create("other");
  Must(server_.database().ddl().DropTable("other", OutagePolicy::kFail));
  server_.Stop();
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 100));
  Must(copy_.database().TakeOver());
  EXPECT_EQ(Must(copy_.Read("again")), Numbered(0, 1));
}

TEST_F(Copies, ACopyMayJoinAsANewServer) {
  CopyTo(copy_);
  EXPECT_TRUE(FailsWith(copy_.database().ownership().DiscardIdentity(), ErrorCode::kRefused));
  copy_.settings.shared = true;
  Must(copy_.database().ownership().DiscardIdentity());
  copy_.Restart();
  EXPECT_NE(copy_.database().server(), server_.database().server());
  copy_.Load(Numbered(100, 101));
  server_.Load(Numbered(101, 102));
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 102));
}

TEST_F(Copies, ACopyThatWillBeANewServerCannotTakeOver) {
  server_.Stop();
  CopyTo(copy_);
  copy_.settings.shared = true;
  Must(copy_.database().ownership().DiscardIdentity());
  EXPECT_TRUE(FailsWith(copy_.database().TakeOver(), ErrorCode::kRefused));
  copy_.Restart();
  copy_.Load(Numbered(100, 101));
}

TEST_F(Copies, ACopyWithoutItsStateFileIsANewServer) {
  server_.Restart();
  server_.Load(Numbered(100, 101));
  CopyTo(copy_);
  copy_.Stop();
  ASSERT_TRUE(fs::remove(copy_.directory() / "local"));
  copy_.settings.shared = true;
  copy_.Start();
  EXPECT_EQ(Must(copy_.Read()), Numbered(0, 101));
  copy_.Load(Numbered(101, 102));
  server_.Load(Numbered(102, 103));
}

TEST_F(Copies, AServerWithNoFilesTakesOverFromALostOne) {
  server_.Kill();
  EXPECT_TRUE(FailsWith(copy_.Read(), ErrorCode::kRefused));
  Must(copy_.database().TakeOver());
  copy_.Load(Numbered(100, 101));
  server_.Start();
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kRefused));
}

TEST_F(Copies, TwoProcessesCannotShareOneDirectory) {
  EXPECT_TRUE(FailsWith(Database::Open(std::make_unique<MemoryStore>(), server_.settings,
                                       server_.directory() / "local"),
                        ErrorCode::kRefused));
}

using OlderStore = OneServer;

TEST_F(OlderStore, IsRefusedUntilAcceptedAndItsLaterBlocksStay) {
  server_.settings.orphan_retention_ms = Settings().orphan_retention_ms.load();
  server_.Load(Numbered(0, 100));
  const auto slots = store_.slots;
  const auto blocks = store_.blocks;
  server_.Load(Numbered(100, 400));
  server_.Kill();
  store_.slots = slots;
  store_.blocks.insert(blocks.begin(), blocks.end());
  const std::vector<std::string> runs = RunBlocks();
  server_.Start();
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kMissing));
  Must(server_.database().TakeOver());
  Must(server_.database().garbage_collector().Sweep());
  server_.Restart();
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 100));
  Must(server_.database().garbage_collector().Sweep());
  EXPECT_EQ(RunBlocks(), runs);
  server_.settings.orphan_retention_ms = 0;
  Must(server_.database().garbage_collector().Sweep());
  EXPECT_LT(RunBlocks().size(), runs.size());
}

TEST_F(OlderStore, AnEmptyOneIsNotMadeUnasked) {
  server_.Kill();
  store_.slots.clear();
  store_.blocks.clear();
  server_.Start();
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kMissing));
  EXPECT_TRUE(store_.slots.empty());
  Must(server_.database().TakeOver());
  server_.Create();
}

TEST_F(OlderStore, AStaleReadDeletesNothing) {
  Server other(store_, true);
  Must(server_.database().Sync());
  MemoryStore stale;
  stale.slots = store_.slots;
  other.Load(Numbered(0, 300));
  const std::vector<std::string> runs = RunBlocks();
  server_.settings.timeout_ms = 50;
  server_.faults.stale = &stale;
  static_cast<void>(server_.database().garbage_collector().Sweep());
  static_cast<void>(server_.database().garbage_collector().Reclaim());
  server_.faults.stale = nullptr;
  EXPECT_EQ(RunBlocks(), runs);
}

class FullStore : public OneServer {
 protected:
  FullStore() {
    server_.Create("kept");
    server_.Load(Numbered(0, 1), "kept");
    server_.Load(Numbered(0, 300));
    server_.RunMaintenance();
  }

  void Fill() {
    server_.faults.full = true;
    server_.database().ownership().Invalidate();
  }
};

TEST_F(FullStore, ADropFreesItsBlocksAndOtherTablesAreRead) {
  Fill();
  EXPECT_TRUE(FailsWith(server_.Rename({{"kept", "k"}}), ErrorCode::kRefused));
  Must(server_.database().ddl().DropTable("t", OutagePolicy::kFail));
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kRefused));
  server_.Restart();
  EXPECT_EQ(Must(server_.Read("kept")), Numbered(0, 1));
  EXPECT_FALSE(server_.database().RunMaintenance());
  EXPECT_EQ(RunBlocks().size(), 0U);
  server_.faults.full = false;
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kNoSuchTable));
}

TEST_F(FullStore, ADropSparesTheRunsThatAGenerationHasAdopted) {
  Database& database = server_.database();
  const auto table = Must(database.OpenTable("t", ""));
  Must(database.compactor().FlushTable({table->id, table->defined_at}));
  Must(database.generations().Create(16, "tiered", *table->definition, table->id));
  server_.RunMaintenance();
  const std::vector<std::string> runs = RunBlocks();
  ASSERT_FALSE(runs.empty());
  Fill();
  Must(database.ddl().DropTable("t", OutagePolicy::kFail));
  EXPECT_FALSE(database.RunMaintenance());
  EXPECT_EQ(RunBlocks(), runs);
}

TEST_F(FullStore, ASnapshotOfTheServerDeletesNothingHoweverOftenItRestarts) {
  const std::uint64_t store_id = server_.database().journal().store_id();
  server_.Kill();
  // On another machine, the lock is not the one that the original held.
  Must(Must(KnownStores::Open(server_.directory() / "local"))
           ->Change(store_id, [](KnownStore& store) { ++store.lock_id; }));
  server_.faults.full = true;
  const std::vector<std::string> runs = RunBlocks();
  server_.Start();
  Must(server_.database().ddl().DropTable("t", OutagePolicy::kFail));
  server_.Restart();
  EXPECT_FALSE(server_.database().RunMaintenance());
  EXPECT_EQ(RunBlocks(), runs);
}

TEST_F(FullStore, ACommitThatItCannotRecordHidesOnlyItsOwnTable) {
  Client client(server_);
  Must(client.Add({300, 300, 300, "numbered"}));
  const std::uint64_t id = Must(client.Prepare("xid", false));
  Fill();
  server_.database().prepared().Decide(id, true);
  Must(server_.database().prepared().Finish(id, server_.settings.NewDeadline()));
  EXPECT_EQ(Must(server_.Read("kept")), Numbered(0, 1));
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kRefused));
  server_.faults.full = false;
  EXPECT_EQ(Must(server_.Read()).size(), 301U);
}

}  // namespace
}  // namespace coldbase::db
