// The names of tables, and the records that the catalog is stored as.
#include "db/harness.h"

namespace coldbase::db {
namespace {

class Names : public OneServer {
 protected:
  Names() {
    server_.Create("copy");
    server_.Load(Numbered(0, 1));
    server_.Load(Numbered(1, 2), "copy");
  }

  Database& database() { return server_.database(); }

  // Done twice, this would exchange the tables back.
  void Exchange() { Must(server_.Rename({{"t", "aside"}, {"copy", "t"}, {"aside", "copy"}})); }

  void ExpectExchanged() {
    EXPECT_EQ(Must(server_.Read("t")), Numbered(1, 2));
    EXPECT_EQ(Must(server_.Read("copy")), Numbered(0, 1));
  }
};

TEST_F(Names, WrongOnesAreRefused) {
  EXPECT_TRUE(FailsWith(database().ddl().CreateBareTable("t", ItemTable(), 0, false),
                        ErrorCode::kAlreadyExists));
  EXPECT_TRUE(FailsWith(server_.Rename({{"copy", "t"}}), ErrorCode::kAlreadyExists));
  EXPECT_TRUE(
      FailsWith(database().ddl().DropTable("none", OutagePolicy::kFail), ErrorCode::kNoSuchTable));
}

TEST_F(Names, AnImpatientDropFailsInAnOutageAndStaysUndone) {
  server_.faults.down = true;
  EXPECT_TRUE(
      FailsWith(database().ddl().DropTable("t", OutagePolicy::kFail), ErrorCode::kUnreachable));
  server_.faults.down = false;
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 1));
}

TEST_F(Names, ChangesQueuedInAnOutageOutliveAKill) {
  Exchange();
  server_.faults.down = true;
  EXPECT_FALSE(database().Sync());
  EXPECT_TRUE(database().PendingDdlError());
  EXPECT_TRUE(FailsWith(database().OpenTable("t"), ErrorCode::kUnreachable));
  server_.Kill();
  server_.Start();
  ExpectExchanged();
}

TEST_F(Names, ChangesThatLandedUnacknowledgedAreNotRepeated) {
  Exchange();
  server_.faults.CutAtNextSwap(SwapFault::kReplyLost);
  EXPECT_TRUE(FailsWith(database().Sync(), ErrorCode::kUnreachable));
  server_.Kill();
  Server(store_, true).LapRing();
  server_.Start();
  ExpectExchanged();
}

TEST_F(Names, AQueuedDropSparesALaterTableOfThatName) {
  Must(database().ddl().DropTable("t", OutagePolicy::kQueueOnly));
  Server other(store_, true);
  Must(other.database().ddl().DropTable("t", OutagePolicy::kFail));
  Must(other.Rename({{"copy", "t"}}));
  Must(other.database().Sync());
  EXPECT_EQ(Must(server_.Read()), Numbered(1, 2));
}

TEST_F(Names, RecoveryDoesNotDropAnotherServersTable) {
  Server(store_, true).Create("theirs");
  database().ddl().QueueDrop("theirs", "");
  database().ddl().QueueDrop("copy", "");
  EXPECT_EQ(Must(server_.Read("theirs")), Items());
  EXPECT_TRUE(FailsWith(server_.Read("copy"), ErrorCode::kNoSuchTable));
}

TEST_F(Names, ATableInTheWayIsKept) {
  const TableId displaced = Client(server_).table().id;
  const auto create = Must(database().ddl().Begin({.claims = {{"t", ""}}}, {}));
  Must(database().ddl().End(*create));
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kNoSuchTable));
  const Snapshot state = Must(database().Sync());
  ASSERT_NE(state->Find(displaced), nullptr);
  EXPECT_EQ(Must(server_.Read(state->Find(displaced)->name)), Numbered(0, 1));
}

TEST_F(Names, ACreationInDoubtIsTakenBack) {
  for (const SwapFault fault : {SwapFault::kReplyLost, SwapFault::kDelayed}) {
    server_.faults.CutAtNextSwap(fault);
    EXPECT_TRUE(FailsWith(database().ddl().CreateBareTable("new", ItemTable(), 0, false),
                          ErrorCode::kUnreachable));
    server_.faults.down = false;
    EXPECT_TRUE(FailsWith(server_.Read("new"), ErrorCode::kNoSuchTable));
  }
}

}  // namespace
}  // namespace coldbase::db
