// SQL tables, DDL locks and kept drops, as a second server meets them.
#include "db/ddl/drops.h"
#include "db/ddl_fixture.h"

namespace coldbase::db {
namespace {

using Shared = PartitionedTable;

TEST_F(Shared, ADdlLockStopsACommitThatWasUnderWay) {
  Client late(other_, "t", "a");
  Must(late.AddAll(Numbered(5, 6)));
  const auto ddl = Must(Begin(DdlKind::kAlter, {{"t", "1"}}));
  EXPECT_TRUE(FailsWith(late.Commit(), ErrorCode::kConflict));
  EXPECT_EQ(Must(other_.ReadPartition({"t", "a"})), Numbered(0, 1));
  End(*ddl);
  other_.Load(Numbered(5, 6), "t", "a");
}

TEST_F(Shared, ADdlLockOutlivesItsServerAndTheRing) {
  Must(Begin(DdlKind::kAlter, {{"t", "1"}}));
  maker_.Kill();
  other_.LapRing();
  other_.Restart();
  EXPECT_TRUE(FailsWith(
      other_.database().ddl().AwaitAccess(Seen(), "t", DdlManager::Access::kWrite, {.timeout = {}}),
      ErrorCode::kLockTimeout));
  Define("t", "2", {"a", "b"});
  Recover();
  EXPECT_EQ(*Seen()->FindDefinition("t"), *files_["t"].definition);
  EXPECT_EQ(Seen()->ddl_locks.size(), 0U);
}

TEST_F(Shared, DdlOnAnOutdatedDefinitionIsRefused) {
  EXPECT_FALSE(Begin(DdlKind::kAlter, {{"t", "0"}}));
  EXPECT_TRUE(FailsWith(Begin(DdlKind::kCreate, {{"t", ""}}), ErrorCode::kAlreadyExists));
  EXPECT_EQ(Seen()->ddl_locks.size(), 0U);
}

TEST_F(Shared, ADropQueuedInAnOutageSparesATableThatAnotherServerHasLocked) {
  Seen();
  Must(other_.database().ddl().DropTable("t", OutagePolicy::kQueueOnly));
  Must(Begin(DdlKind::kAlter, {{"t", "1"}}));
  EXPECT_TRUE(Seen()->FindDefinition("t"));
  EXPECT_EQ(Must(maker_.ReadPartition({"t", "b"})), Numbered(1, 2));
}

TEST_F(Shared, OneEntryRenamesEveryPartition) {
  const SqlTableId id = Seen()->FindSqlTable("t")->id;
  Must(maker_.Rename({{"t", "u"}}));
  const Snapshot before = Seen();
  EXPECT_EQ(before->FindSqlTable(id)->name, "t");
  Must(maker_.database().Sync());
  EXPECT_EQ(Seen()->number, before->number + 1);
  EXPECT_NE(Seen()->name_tombstones.Find("t"), nullptr);
  EXPECT_EQ(Seen()->FindSqlTable(id)->name, "u");
  EXPECT_EQ(*Seen()->FindDefinition("u"), *files_["t"].definition);
  EXPECT_EQ(Must(other_.ReadPartition({"u", "b"})), Numbered(1, 2));
}

TEST_F(Shared, AKeptDropOutlivesMaintenanceAndTheRing) {
  maker_.settings.drop_retention_ms = 86'400'000;
  Must(maker_.database().ddl().DropTable("t", OutagePolicy::kFail, 86'400'000));
  for (Server* server : {&maker_, &other_}) {
    server->LapRing();
    server->RunMaintenance();
    server->Restart();
  }
  Must(RestoreDrop(other_.database().journal(), *Must(FindDrop(*Seen(), "t", 0)), "back",
                   other_.settings.NewDeadline()));
  EXPECT_EQ(Must(maker_.ReadPartition({"back", "a"})), Numbered(0, 1));
  EXPECT_EQ(Must(maker_.ReadPartition({"back", "b"})), Numbered(1, 2));
  EXPECT_FALSE(FindDrop(*Seen(), "t", 0));
}

}  // namespace
}  // namespace coldbase::db
