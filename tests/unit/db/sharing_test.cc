// Descriptions, fences and kept drops, as a second server meets them.
#include "db/ddl/drops.h"
#include "db/harness.h"

namespace coldbase::db {
namespace {

// The SQL table "t", with the partitions a and b, of a row each.
class Shared : public testing::Test {
 protected:
  Shared() {
    ddl_locks().Start([this](const std::string& /*name*/) { return files_; });
    BeginDdl("");
    for (const std::string& part : files_->parts) maker_.Create("t" + part);
    EndDdl();
    maker_.Load(Numbered(0, 1), "t#P#a");
    maker_.Load(Numbered(1, 2), "t#P#b");
  }

  DdlLocks& ddl_locks() { return maker_.database().ddl_locks(); }
  Snapshot Seen() { return Must(other_.database().Sync()); }

  void BeginDdl(const std::string& version) {
    ddl_locks().Hold("t");
    Must(ddl_locks().Take("t", version, {}));
  }
  void EndDdl() {
    ddl_locks().Release("t");
    Must(ddl_locks().Lift(maker_.settings.NewDeadline()));
  }

  std::optional<Description> files_{
      {.version = "1", .frm = "frm", .par = "par", .parts = {"#P#a", "#P#b"}}};
  MemoryStore store_;
  Server maker_{store_, true};
  Server other_{store_, true};
};

TEST_F(Shared, AFenceStopsACommitThatWasUnderWay) {
  Client late(other_, "t#P#a");
  Must(late.AddAll(Numbered(5, 6)));
  BeginDdl("1");
  EXPECT_TRUE(FailsWith(late.Commit(), ErrorCode::kConflict));
  EXPECT_EQ(Must(other_.Read("t#P#a")), Numbered(0, 1));
  EndDdl();
  other_.Load(Numbered(5, 6), "t#P#a");
}

TEST_F(Shared, AFenceOutlivesItsServerAndTheRing) {
  BeginDdl("1");
  maker_.Kill();
  other_.LapRing();
  other_.Restart();
  EXPECT_TRUE(FailsWith(
      other_.database().ddl_locks().Await(Seen(), "t", DdlLocks::Until::kLifted, {.timeout = {}}),
      ErrorCode::kLockTimeout));
  files_->version = "2";
  maker_.Start();
  Must(maker_.database().Sync());
  ddl_locks().Start([this](const std::string& /*name*/) { return files_; });
  Must(ddl_locks().Lift(maker_.settings.NewDeadline()));
  EXPECT_EQ(*Seen()->Describe("t"), *files_);
  EXPECT_EQ(Seen()->ddl_locks.size(), 0U);
}

TEST_F(Shared, DdlOnAnOutdatedDefinitionIsRefused) {
  EXPECT_FALSE(ddl_locks().Take("t", "0", {}));
  EXPECT_TRUE(FailsWith(ddl_locks().Take("t", "", {}), ErrorCode::kAlreadyExists));
  EXPECT_EQ(Seen()->ddl_locks.size(), 0U);
}

TEST_F(Shared, ADropQueuedInAnOutageSparesATableThatAnotherServerHasFenced) {
  Seen();
  Must(other_.database().ChangeName({.from = "t", .whole = true}, OutagePolicy::kQueueOnly));
  BeginDdl("1");
  EXPECT_TRUE(Seen()->Describe("t"));
  EXPECT_EQ(Must(maker_.Read("t#P#b")), Numbered(1, 2));
}

TEST_F(Shared, OneEntryRenamesEveryPartition) {
  const std::uint64_t before = Seen()->number;
  Must(maker_.database().ChangeName({.from = "t", .to = "u", .whole = true}, OutagePolicy::kFail));
  EXPECT_EQ(Seen()->number, before + 1);
  EXPECT_NE(Seen()->name_tombstones.Find("t"), nullptr);
  EXPECT_EQ(*Seen()->Describe("u"), *files_);
  EXPECT_EQ(Must(other_.Read("u#P#b")), Numbered(1, 2));
}

TEST_F(Shared, AKeptDropOutlivesUpkeepAndTheRing) {
  maker_.settings.drop_retention_ms = 86'400'000;
  Must(maker_.database().ChangeName({.from = "t", .whole = true, .keep_ms = 86'400'000},
                                    OutagePolicy::kFail));
  for (Server* server : {&maker_, &other_}) {
    server->LapRing();
    server->Upkeep();
    server->Restart();
  }
  Must(RestoreDrop(other_.database().journal(), *Must(FindDrop(*Seen(), "t", 0)), "back",
                   other_.database().settings().NewDeadline()));
  EXPECT_EQ(Must(maker_.Read("back#P#a")), Numbered(0, 1));
  EXPECT_EQ(Must(maker_.Read("back#P#b")), Numbered(1, 2));
  EXPECT_FALSE(FindDrop(*Seen(), "t", 0));
}

}  // namespace
}  // namespace coldbase::db
