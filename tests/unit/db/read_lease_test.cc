// The owner of a store reads without a request, and still misses nothing that others write.
#include <filesystem>
#include <thread>

#include "db/harness.h"

namespace coldbase::db {
namespace {

constexpr std::uint64_t kEndlessMs = 3'600'000;
constexpr std::uint64_t kShortMs = 100;

class Leased : public OneServer {
 protected:
  void StartOwner(std::uint64_t term_ms, std::uint64_t identity_lease_ms = kEndlessMs) {
    server_.Stop();
    server_.settings.read_lease_ms = term_ms;
    server_.settings.identity_lease_ms = identity_lease_ms;
    server_.Start();
    server_.Load(Numbered(0, 1));
  }

  // Server::Read would ask the store first.
  Result<Items> OwnersRows() { return Client(server_).Rows(); }
  Status Renew() {
    return server_.database().journal().RenewReadLease(server_.settings.NewDeadline());
  }
  bool OwnerHasClaim() {
    return Must(server_.database().Sync())
        ->read_lease.HeldBy(server_.database().journal().session());
  }

  Server guest_{store_, true};
};

TEST_F(Leased, TheOwnerReadsWithoutTheStoreUntilARequestFails) {
  StartOwner(kEndlessMs);
  server_.faults.down = true;
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 1));
  EXPECT_FALSE(server_.database().Sync());
  EXPECT_TRUE(FailsWith(OwnersRows(), ErrorCode::kUnreachable));
}

TEST_F(Leased, ATermEnds) {
  StartOwner(kShortMs);
  server_.faults.down = true;
  std::this_thread::sleep_for(std::chrono::milliseconds(kShortMs));
  EXPECT_TRUE(FailsWith(OwnersRows(), ErrorCode::kUnreachable));
}

TEST_F(Leased, ACommitInDoubtIsResolvedBeforeTheNextRead) {
  StartOwner(kEndlessMs);
  server_.settings.timeout_ms = 50;
  Client client(server_);
  Must(client.AddAll(Numbered(1, 2)));
  server_.faults.CutAtNextSwap(SwapFault::kReplyLost);
  EXPECT_TRUE(FailsWith(client.Commit(), ErrorCode::kUnknownOutcome));
  server_.faults.down = false;
  server_.settings.timeout_ms = kEndlessMs;
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 2));
}

TEST_F(Leased, AClaimInDoubtDoesNotHoldUpReads) {
  StartOwner(kEndlessMs);
  server_.settings.timeout_ms = 50;
  server_.Restart();
  Must(OwnersRows());
  Must(server_.database().ownership().Heartbeat());
  server_.faults.CutAtNextSwap(SwapFault::kDelayed);
  EXPECT_FALSE(Renew());
  server_.faults.down = false;
  server_.faults.full = true;
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 1));
  server_.faults.full = false;
  server_.settings.timeout_ms = kEndlessMs;
  server_.Load(Numbered(1, 2));
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 2));
}

TEST_F(Leased, AReadBackAsksTheJournal) {
  StartOwner(kEndlessMs);
  server_.faults.down = true;
  Transaction transaction(server_.database());
  transaction.set_commit_to_runs(true);
  EXPECT_TRUE(FailsWith(transaction.TakeSnapshot(), ErrorCode::kUnreachable));
}

TEST_F(Leased, ARestartedOwnerClaimsAgainOnceItReads) {
  StartOwner(kEndlessMs);
  server_.Restart();
  Must(server_.database().Sync());
  Must(server_.database().ownership().Heartbeat());
  Must(Renew());
  EXPECT_FALSE(OwnerHasClaim());
  Must(OwnersRows());
  Must(Renew());
  server_.faults.down = true;
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 1));
}

TEST_F(Leased, TheOwnerSeesAGuestsCommitAlsoAfterARestart) {
  StartOwner(kShortMs);
  guest_.settings.sql_server = [] { return std::uint32_t{2}; };
  for (std::uint64_t rows = 1; rows < 5; rows += 2) {
    EXPECT_TRUE(OwnerHasClaim());
    guest_.Load(Numbered(rows, rows + 1));
    EXPECT_EQ(Must(OwnersRows()), Numbered(0, rows + 1));
    Must(Renew());
    EXPECT_FALSE(OwnerHasClaim());
    server_.Restart();
    server_.Load(Numbered(rows + 1, rows + 2));
  }
}

TEST_F(Leased, AWriterWaitsOutALeaseThatAnotherHasRevoked) {
  StartOwner(kShortMs);
  Server third(store_, true);
  Must(guest_.database().Sync());
  Must(OwnersRows());
  Must(guest_.database().runs().reservations().Reserve(1));
  // Nothing but the checkpoint tells the third server of the revocation.
  Must(guest_.database().journal().Checkpoint());
  third.Load(Numbered(1, 2));
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 2));
}

TEST_F(Leased, ARevocationWithoutAnAnswerIsAPlainFailure) {
  StartOwner(kShortMs);
  Client client(guest_);
  Must(client.AddAll(Numbered(1, 2)));
  guest_.settings.timeout_ms = 50;
  guest_.faults.CutAtNextSwap(SwapFault::kReplyLost);
  EXPECT_TRUE(FailsWith(client.Commit(), ErrorCode::kUnreachable));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 1));
}

TEST_F(Leased, TheOwnerClaimsAgainAfterACommand) {
  constexpr std::uint64_t kTermMs = 10;
  StartOwner(kTermMs);
  guest_.settings.command = true;
  guest_.Load(Numbered(1, 2));
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 2));
  std::this_thread::sleep_for(std::chrono::milliseconds(10 * kTermMs));
  server_.Load(Numbered(2, 3));
  EXPECT_TRUE(OwnerHasClaim());
}

TEST_F(Leased, TheOriginalSeesWhatACloneWritesAfterATakeover) {
  StartOwner(kEndlessMs, guest_.settings.identity_lease_ms);
  guest_.Stop();
  guest_.settings.shared = false;
  std::filesystem::remove_all(guest_.directory());
  // The copy's files must differ in their creation time, so let the file system's clock tick.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::filesystem::copy(server_.directory(), guest_.directory());
  guest_.Start();
  Must(guest_.database().TakeOver());
  guest_.Load(Numbered(1, 2));
  EXPECT_EQ(Must(OwnersRows()), Numbered(0, 2));
}

}  // namespace
}  // namespace coldbase::db
