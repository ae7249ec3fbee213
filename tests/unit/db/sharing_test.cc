// Descriptions, fences and kept drops, as a second server meets them.
#include "db/ddl/drops.h"
#include "db/harness.h"

namespace coldbase::db {
namespace {

// The SQL table "t", with the partitions a and b, of a row each.
class Shared : public testing::Test {
 protected:
  Shared() {
    fences().Start([this](const std::string& /*name*/) { return files_; });
    BeginDdl("");
    for (const std::string& part : files_->parts) maker_.Create("t" + part);
    EndDdl();
    maker_.Load(Numbered(0, 1), "t#P#a");
    maker_.Load(Numbered(1, 2), "t#P#b");
  }

  Fences& fences() { return maker_.database().fences(); }
  Snapshot Seen() { return Must(other_.database().Sync()); }

  void BeginDdl(const std::string& version) {
    fences().Hold("t");
    Must(fences().Take("t", version, {}));
  }
  void EndDdl() {
    fences().Release("t");
    Must(fences().Lift(maker_.settings.NewDeadline()));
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
      other_.database().fences().Await(Seen(), "t", Fences::Until::kLifted, {.timeout = {}}),
      ErrorCode::kLockTimeout));
  files_->version = "2";
  maker_.Start();
  Must(maker_.database().Sync());
  fences().Start([this](const std::string& /*name*/) { return files_; });
  Must(fences().Lift(maker_.settings.NewDeadline()));
  EXPECT_EQ(*Seen()->Describe("t"), *files_);
  EXPECT_EQ(Seen()->fences.size(), 0U);
}

TEST_F(Shared, DdlOnAnOutdatedDefinitionIsRefused) {
  EXPECT_FALSE(fences().Take("t", "0", {}));
  EXPECT_TRUE(FailsWith(fences().Take("t", "", {}), ErrorCode::kAlreadyExists));
  EXPECT_EQ(Seen()->fences.size(), 0U);
}

TEST_F(Shared, ADropQueuedInAnOutageSparesATableThatAnotherServerHasFenced) {
  Seen();
  Must(other_.database().ChangeName({.from = "t", .whole = true}, Patience::kDontTry));
  BeginDdl("1");
  EXPECT_TRUE(Seen()->Describe("t"));
  EXPECT_EQ(Must(maker_.Read("t#P#b")), Numbered(1, 2));
}

TEST_F(Shared, OneEntryRenamesEveryPartition) {
  const std::uint64_t before = Seen()->number;
  Must(maker_.database().ChangeName({.from = "t", .to = "u", .whole = true}, Patience::kFail));
  EXPECT_EQ(Seen()->number, before + 1);
  EXPECT_NE(Seen()->vacated.Find("t"), nullptr);
  EXPECT_EQ(*Seen()->Describe("u"), *files_);
  EXPECT_EQ(Must(other_.Read("u#P#b")), Numbered(1, 2));
}

TEST_F(Shared, AKeptDropOutlivesUpkeepAndTheRing) {
  maker_.settings.drop_retention_ms = 86'400'000;
  Must(maker_.database().ChangeName({.from = "t", .whole = true, .keep_ms = 86'400'000},
                                    Patience::kFail));
  for (Server* server : {&maker_, &other_}) {
    server->LapRing();
    server->Upkeep();
    server->Restart();
  }
  Must(RestoreDrop(other_.database().storage(), *Must(FindDrop(*Seen(), "t", 0)), "back"));
  EXPECT_EQ(Must(maker_.Read("back#P#a")), Numbered(0, 1));
  EXPECT_EQ(Must(maker_.Read("back#P#b")), Numbered(1, 2));
  EXPECT_FALSE(FindDrop(*Seen(), "t", 0));
}

}  // namespace
}  // namespace coldbase::db
