#include <thread>

#include "db/harness.h"

namespace coldbase::db {
namespace {

class RingCleaning : public testing::Test {
 protected:
  RingCleaning() {
    server_.settings.kept_entry_bytes = 0;
    server_.settings.identity_lease_ms = 20;
    server_.Create();
  }

  // The journal's slots whose bodies have not been discarded.
  std::size_t WholeEntries() const {
    return std::ranges::count_if(store_.slots, [](const auto& slot) {
      return slot.first.starts_with("slot") && slot.second.body.size() > 8;
    });
  }
  // Cleans without the rest of the maintenance, which would write checkpoints.
  void Clean() {
    Database& database = server_.database();
    RingCleaner cleaner(database.journal(), database.runs(), database.ownership());
    Must(cleaner.CleanSome());
    std::this_thread::sleep_for(std::chrono::milliseconds(5 * server_.settings.identity_lease_ms));
    while (Must(cleaner.CleanSome())) {
    }
  }

  MemoryStore store_;
  Server server_{store_, true};
};

TEST_F(RingCleaning, DiscardsOnlyWhatTheCheckpointCovers) {
  server_.Load(Numbered(0, 2));
  Must(server_.database().journal().Checkpoint());
  server_.Load(Numbered(2, 4));
  Clean();
  EXPECT_EQ(WholeEntries(), 1U);
  server_.Kill();
  server_.Start();
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 4));
  server_.LapRing();
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 4));
}

TEST_F(RingCleaning, AServerThatLagsStartsFromTheCheckpoint) {
  Server other(store_, true);
  EXPECT_EQ(Must(other.Read()), Items());
  server_.Load(Numbered(0, 2));
  Must(server_.database().journal().Checkpoint());
  Clean();
  EXPECT_EQ(WholeEntries(), 0U);
  EXPECT_EQ(Must(other.Read()), Numbered(0, 2));
  other.Load(Numbered(2, 4));
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 4));
}

TEST_F(RingCleaning, AWriterInDoubtStillRecognizesItsEntry) {
  const Deadline deadline = server_.settings.NewDeadline();
  const Ring ring(store_, Must(ReadRoot(store_, deadline)));
  const std::uint64_t number = server_.database().Current()->number + 1;
  const Ring::Sealed own = ring.Seal({number, 1});
  EXPECT_EQ(Must(ring.Write(own, false, deadline)), Ring::Outcome::kWritten);
  Must(ring.Discard(own, deadline));
  EXPECT_EQ(Must(ring.Write(own, true, deadline)), Ring::Outcome::kWritten);
  EXPECT_EQ(Must(ring.Write(ring.Seal({number, 2}), true, deadline)), Ring::Outcome::kOverwritten);
}

}  // namespace
}  // namespace coldbase::db
