// A load whose keys rise goes past the write buffer, straight into a run.
#include <pthread.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <thread>

#include "db/harness.h"

namespace coldbase::db {
namespace {

constexpr bool kLoad = true;

// Rows that fill a block by the dozen, and do not compress.
Items Bulky(std::uint64_t first, std::uint64_t end) {
  std::mt19937_64 random(first);
  Items items = Numbered(first, end);
  for (Item& item : items) {
    item.text.resize(100'000);
    std::ranges::generate(item.text, [&] { return static_cast<char>(random()); });
  }
  return items;
}

// While it lives, a new thread asks for a larger stack than there can be.
class ThreadFamine {
 public:
  ThreadFamine() {
    pthread_getattr_default_np(&defaults_);
    pthread_attr_getstacksize(&defaults_, &usual_bytes_);
    SetStack(std::size_t{1} << 60);
  }
  ~ThreadFamine() {
    SetStack(usual_bytes_);
    pthread_attr_destroy(&defaults_);
  }

 private:
  void SetStack(std::size_t bytes) {
    pthread_attr_setstacksize(&defaults_, bytes);
    pthread_setattr_default_np(&defaults_);
  }

  pthread_attr_t defaults_{};
  std::size_t usual_bytes_ = 0;
};

// With and without other threads.
class Streaming : public OneServer, public testing::WithParamInterface<bool> {
 protected:
  Streaming() {
    server_.Stop();
    server_.settings.write_buffer_bytes = 64 << 20;
    server_.settings.background = GetParam();
    static ThreadPool pool(2);
    if (GetParam()) server_.settings.pool = &pool;
    server_.Start();
  }
};

TEST_P(Streaming, BlocksAreStoredLongBeforeTheBufferIsFull) {
  const Items items = Bulky(0, 100);
  Client client(server_);
  Must(client.AddAll(items, kLoad));
  EXPECT_GE(BlockKeys(store_, BlockSpace::kRun).size(), 5U);
  Must(client.Commit());
  EXPECT_EQ(Must(server_.Read()), items);
}

TEST_P(Streaming, ItsRowsAreSeenChangedAndKeptUnique) {
  Items items = Numbered(0, 500);
  Client client(server_);
  Must(client.AddAll(items, kLoad));
  EXPECT_TRUE(FailsWith(client.Add({.id = 499}, kLoad), ErrorCode::kDuplicateKey));
  EXPECT_TRUE(FailsWith(client.Add({.id = 900, .code = 300}, kLoad), ErrorCode::kDuplicateKey));
  EXPECT_EQ(Must(client.Rows()), items);

  Must(client.Remove(items.back()));
  items.pop_back();
  const Item changed{.id = 400, .code = 499};
  Must(client.Change(items[400], changed));
  items[400] = changed;
  Must(client.Commit());
  EXPECT_EQ(Must(server_.Read()), items);
}

TEST_P(Streaming, KeysMayStopRising) {
  Items items = Numbered(0, 900);
  std::swap(items[300], items[600]);
  Client client(server_);
  Must(client.AddAll(items, kLoad));
  Must(client.CheckDeferred(client.table()));
  Must(client.Commit());
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 900));
}

TEST_P(Streaming, ARollbackEndsAtItsMark) {
  Client client(server_);
  const std::uint64_t start = client.SetSavepoint();
  Must(client.AddAll(Numbered(1000, 1300), kLoad));
  client.RollBackTo(start);
  Must(client.AddAll(Numbered(0, 300), kLoad));
  const std::uint64_t middle = client.SetSavepoint();
  Must(client.AddAll(Numbered(300, 600), kLoad));
  client.RollBackTo(middle);
  Must(client.Commit());
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 300));
}

TEST_P(Streaming, ALoadThatLostBlocksCannotCommit) {
  Client client(server_);
  Must(client.AddAll(Bulky(0, 20), kLoad));
  server_.faults.puts_fail = true;
  EXPECT_FALSE(client.AddAll(Bulky(20, 120), kLoad));
  server_.faults.puts_fail = false;
  EXPECT_FALSE(client.Rows());
  EXPECT_FALSE(client.Commit());
  EXPECT_EQ(Must(server_.Read()), Items());
}

TEST_P(Streaming, AFailedLoadIsRolledBackAndTriedAgain) {
  const Items items = Bulky(0, 100);
  Client client(server_);
  const std::uint64_t start = client.SetSavepoint();
  Must(client.AddAll(Numbered(0, 100), kLoad));
  server_.faults.puts_fail = true;
  EXPECT_FALSE(client.AddAll(Bulky(100, 200), kLoad));
  client.RollBackTo(start);
  server_.faults.puts_fail = false;
  Must(client.AddAll(items, kLoad));
  Must(client.Commit());
  EXPECT_EQ(Must(server_.Read()), items);
}

TEST_P(Streaming, NoBlockIsLostWhenNoThreadCanBeHad) {
  const Items items = Bulky(0, 100);
  {
    const ThreadFamine famine;
    EXPECT_THROW(std::jthread([] {}), std::system_error);
    Client client(server_);
    Must(client.AddAll(items, kLoad));
    Must(client.Commit());
  }
  EXPECT_EQ(Must(server_.Read()), items);
}

INSTANTIATE_TEST_SUITE_P(Threads, Streaming, testing::Bool());

}  // namespace
}  // namespace coldbase::db
