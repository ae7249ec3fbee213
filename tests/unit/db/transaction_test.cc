// What the clients of one server see: snapshots, large loads, locks and counters.
#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <set>

#include "db/harness.h"

namespace coldbase::db {
namespace {

using Snapshots = OneServer;

// A write may be refused as a conflict. If it is not, every index must agree with the rows.
void ExpectRefusedOrConsistent(Client& client, const Status& written) {
  if (written.Is(ErrorCode::kConflict)) return;
  Must(written);
  const Items rows = Must(client.Rows());
  for (const std::uint32_t index : {kByGroup, kByCode}) {
    EXPECT_EQ(Must(client.Scan(index)), ContentsOf(rows, index)) << "index " << index;
  }
}

TEST_F(Snapshots, IndexesAgreeAfterWritingARowThatChangedSince) {
  server_.Load(Numbered(0, 4));
  std::array<Client, 4> old{Client(server_), Client(server_), Client(server_), Client(server_)};
  for (Client& client : old) Must(client.TakeSnapshot());
  Items now = Numbered(0, 4);
  Client other(server_);
  for (std::size_t id = 0; id < 3; ++id) {
    now[id].group = 50;
    Must(other.Change(Numbered(id, id + 1).front(), now[id]));
  }
  Must(other.Remove(now[3]));
  Must(other.Commit());

  ExpectRefusedOrConsistent(old[0], old[0].Change(now[0], {0, 60, 0, "other group"}));
  ExpectRefusedOrConsistent(old[1], old[1].Change(now[1], {1, 50, 1, "same group"}));
  ExpectRefusedOrConsistent(old[2], old[2].Remove(now[2]));
  ExpectRefusedOrConsistent(old[3], old[3].Add({3, 60, 70, "again"}));
}

TEST_F(Snapshots, ACursorDoesNotSeeLaterWritesOfItsOwnTransaction) {
  Client client(server_);
  Must(client.AddAll(Numbered(0, 50)));
  const auto cursor = Must(client.Read(client.table(), kPrimary, View::kNewest));
  Must(client.AddAll(Numbered(50, 500)));
  server_.RunMaintenance();
  int rows = 0;
  for (Must(cursor->Seek("")); cursor->Valid(); Must(cursor->Next())) ++rows;
  EXPECT_EQ(rows, 50);
}

TEST_F(Snapshots, TruncationFailsOlderReadersAndWriters) {
  server_.Load(Numbered(0, 3));
  Client reader(server_);
  Client writer(server_);
  Must(reader.TakeSnapshot());
  Must(writer.Add({.id = 9}));
  Must(server_.database().TruncateTable(reader.table()));
  EXPECT_TRUE(FailsWith(reader.Rows(), ErrorCode::kTableChanged));
  EXPECT_TRUE(FailsWith(writer.Commit(), ErrorCode::kTableChanged));
  EXPECT_EQ(Must(server_.Read()), Items());
}

using Runs = OneServer;

TEST_F(Runs, ARisingLoadIsOneRunOfManyLevels) {
  server_.Load(Numbered(0, 1000));
  server_.Restart();
  const Layers layers = Must(server_.database().OpenTable("t"))->indexes[kPrimary];
  ASSERT_EQ(layers.size(), 1U);
  EXPECT_GE(layers[0].run->height, 3U);
  EXPECT_EQ(Must(server_.Read()), Numbered(0, 1000));

  Client client(server_);
  const auto cursor = Must(client.Read(client.table(), kPrimary, View::kSnapshot));
  Must(cursor->SeekBefore(""));
  for (std::uint64_t id = 1000; id-- > 0; Must(cursor->Prev())) {
    ASSERT_TRUE(cursor->Valid());
    ASSERT_EQ(cursor->key(), Item{id}.Key(kPrimary));
  }
  EXPECT_FALSE(cursor->Valid());
  EXPECT_EQ(Must(client.Estimate(client.table(), kPrimary, Item{123}.Key(kPrimary),
                                 Item{877}.Key(kPrimary))),
            754U);
}

TEST_F(Runs, AValueLongerThanTheStoreAllowsIsChunked) {
  Items items = Numbered(0, 3);
  std::vector<std::uint64_t> noise(store::kMaxValueBytes / 8 + 1000);
  std::ranges::generate(noise, std::mt19937_64(1));
  items[1].text.assign(reinterpret_cast<const char*>(noise.data()), noise.size() * 8);
  server_.Load(items);
  server_.Restart();
  EXPECT_TRUE(Must(server_.Read()) == items);

  const auto chunk = std::ranges::find_if(store_.blocks, [](const auto& block) {
    return block.second.size() == kChunkBytes && block.first.back() == 3;
  });
  ASSERT_NE(chunk, store_.blocks.end());
  store_.blocks.erase(chunk);
  server_.Restart();
  EXPECT_TRUE(FailsWith(server_.Read(), ErrorCode::kMissing));
}

// A load in random order, long enough that it has stopped looking for duplicates row by row.
class LongLoad : public OneServer {
 protected:
  static constexpr std::uint64_t kRows = 9000;

  LongLoad() {
    server_.settings.write_buffer_bytes = 150'000;
    server_.Load({Row(0), Row(kRows)});
    Items items = Numbered(1, kRows);
    std::shuffle(items.begin(), items.end(), std::mt19937_64(1));
    Must(client_.AddAll(items, true));
    first_ = items.front();
    last_ = items.back();
  }

  static Item Row(std::uint64_t id) { return Numbered(id, id + 1).front(); }

  void ExpectFoundLater(const Items& added, std::uint32_t index) {
    const std::uint64_t mark = client_.SetSavepoint();
    Must(client_.AddAll(added, true));
    ASSERT_TRUE(FailsWith(client_.CheckDeferred(client_.table()), ErrorCode::kDuplicateKey));
    EXPECT_EQ(client_.duplicate().index, index);
    client_.RollBackTo(mark);
    client_.ReleaseSavepoint(mark);
  }

  Client client_{server_};
  Item first_;
  Item last_;
};

TEST_F(LongLoad, FindsEveryKindOfDuplicateAtTheEnd) {
  constexpr std::uint64_t kNew = 2 * kRows;
  const Items taken{Row(0), first_, last_};
  // The primary key comes first: once an index has passed, it is checked row by row again.
  for (const Item& item : taken) ExpectFoundLater({{.id = item.id}}, kPrimary);
  ExpectFoundLater({{.id = kNew}, {.id = kNew}}, kPrimary);
  for (const Item& item : taken) ExpectFoundLater({{.id = kNew, .code = item.code}}, kByCode);
  ExpectFoundLater({{.id = kNew, .code = kNew}, {.id = kNew + 1, .code = kNew}}, kByCode);

  Items expected = Numbered(0, kRows + 1);
  for (const std::uint64_t id : {kNew, kNew + 1}) {
    Must(client_.Add(expected.emplace_back(Item{.id = id}), true));
  }
  Must(client_.Commit());
  EXPECT_TRUE(Must(server_.Read()) == expected);
}

TEST_F(LongLoad, ADuplicateThatAMergeOfSpillsHidFailsTheCommit) {
  server_.settings.write_buffer_bytes = 0;
  Items items = Numbered(2 * kRows, 2 * kRows + 40);
  std::ranges::reverse(items);
  items[17] = {.id = items[16].id};
  Must(client_.AddAll(items, true));
  EXPECT_TRUE(FailsWith(client_.Commit(), ErrorCode::kDuplicateKey));
  EXPECT_EQ(Must(server_.Read()).size(), 2U);
}

using Locks = OneServer;

// Returns once `work` is waiting for a lock, or has ended.
std::future<Status> Blocked(Client& client, const std::function<Status()>& work) {
  const auto waiting = std::make_shared<std::atomic<bool>>(false);
  const auto wake = [waiting] {
    *waiting = true;
    waiting->notify_all();
    return false;
  };
  client.lock_wait() = {std::chrono::seconds(60), wake};
  auto result = std::async(std::launch::async, [work, wake] {
    Status status = work();
    wake();
    return status;
  });
  waiting->wait(false);
  return result;
}

TEST_F(Locks, OnlySharedOnesGoTogether) {
  Client first(server_);
  Client second(server_);
  Must(first.LockRow(1, LockMode::kShared));
  Must(second.LockRow(1, LockMode::kShared));
  EXPECT_TRUE(FailsWith(second.LockRow(1), ErrorCode::kLockTimeout));
  first.RollBack();
  Must(second.LockRow(1));
  EXPECT_TRUE(FailsWith(first.LockRow(1, LockMode::kShared), ErrorCode::kLockTimeout));
  first.lock_wait() = {std::chrono::seconds(60), [] { return true; }};
  EXPECT_TRUE(FailsWith(first.LockRow(1), ErrorCode::kInterrupted));
}

TEST_F(Locks, AnInsertWaitsForItsRivalAndThenSeesIt) {
  Client first(server_);
  Client second(server_);
  Must(first.Add({.id = 1, .code = 7}));
  auto waiter = Blocked(second, [&] { return second.Add({.id = 2, .code = 7}); });
  Must(first.Commit());
  EXPECT_TRUE(FailsWith(waiter.get(), ErrorCode::kDuplicateKey));
  EXPECT_EQ(second.duplicate().primary_key, Item{1}.Key(kPrimary));
}

TEST_F(Locks, ADeadlockFailsOneSide) {
  Client first(server_);
  Client second(server_);
  Must(first.LockRow(1));
  Must(second.LockRow(2));
  auto waiter = Blocked(first, [&] { return first.LockRow(2); });
  second.lock_wait().timeout = std::chrono::minutes(1);
  EXPECT_TRUE(FailsWith(second.LockRow(1), ErrorCode::kConflict));
  second.RollBack();
  Must(waiter.get());
}

TEST_F(Locks, AWaitIsNotBlamedOnAClientThatHasLeftItsTransactionBehind) {
  Client holder(server_);
  holder.lock_wait().client = &holder;
  Must(holder.Add({.id = 1}));
  const std::uint64_t id = Must(holder.Prepare("x", false));

  Client waiter(server_);
  void* blamed = nullptr;
  waiter.lock_wait().timeout = std::chrono::minutes(1);
  waiter.lock_wait().interrupted = [] { return true; };
  waiter.lock_wait().waits_for = [&](void* client) {
    blamed = client;
    return false;
  };
  EXPECT_TRUE(FailsWith(waiter.LockRow(1), ErrorCode::kInterrupted));
  EXPECT_EQ(blamed, &holder);

  // The outcome does not reach the journal, so the locks stay after the commit has returned.
  PreparedSet& prepared = server_.database().prepared();
  prepared.Decide(id, true);
  Must(prepared.Finish(id, std::nullopt));
  EXPECT_TRUE(FailsWith(waiter.LockRow(1), ErrorCode::kInterrupted));
  EXPECT_EQ(blamed, nullptr);
}

TEST_F(Locks, ATableLockCoversEveryKeyButThoseOfOthers) {
  Client loader(server_);
  Client other(server_);
  Must(other.LockRow(500));
  Must(loader.AddAll(Numbered(0, 100)));
  EXPECT_TRUE(FailsWith(other.LockRow(0), ErrorCode::kLockTimeout));
  EXPECT_TRUE(FailsWith(other.LockRow(600), ErrorCode::kLockTimeout));
  EXPECT_TRUE(FailsWith(loader.Add({.id = 500}), ErrorCode::kLockTimeout));
  Must(loader.Commit());
  Must(other.LockRow(600));
}

TEST_F(Locks, ConcurrentIncrementsAllCountUnderBackgroundMaintenance) {
  constexpr std::uint64_t kRounds = 100;
  server_.Load({{.id = 0, .group = 0}});
  server_.Stop();
  server_.settings.background = true;
  server_.Start();
  std::vector<std::future<void>> clients;
  for (std::uint64_t thread = 1; thread <= 4; ++thread) {
    clients.push_back(std::async(std::launch::async, [this, thread] {
      Client client(server_);
      client.lock_wait().timeout = std::chrono::seconds(60);
      for (std::uint64_t round = 0; round < kRounds; ++round) {
        Must(client.Add({.id = thread * kRounds + round}));
        Must(client.Commit());
        Must(client.LockRow(0));
        const Item counter = Must(client.Rows(View::kNewest)).at(0);
        Must(client.Change(counter, {.id = 0, .group = counter.group.value() + 1}));
        Must(client.Commit());
      }
    }));
  }
  for (auto& client : clients) client.get();
  server_.Restart();
  const Items rows = Must(server_.Read());
  ASSERT_EQ(rows.size(), 4 * kRounds + 1);
  EXPECT_EQ(rows[0].group, 4 * kRounds);
}

using Counting = OneServer;

std::uint64_t Take(Server& server, std::uint64_t count, const Sequence& sequence = {}) {
  return Must(server.database().auto_increment().Take(Client(server).table(), sequence, count));
}

TEST_F(Counting, NoValueIsGivenTwiceAcrossServersStopsAndKills) {
  Server other(store_, true);
  std::mt19937_64 random(1);
  std::set<std::uint64_t> given;
  for (int step = 0; step < 500; ++step) {
    Server& server = random() % 2 == 0 ? server_ : other;
    const std::uint64_t event = random() % 20;
    if (event == 0) server.Kill();
    if (event <= 1) server.Restart();
    const std::uint64_t count = 1 + random() % 9;
    const std::uint64_t first = Take(server, count);
    for (std::uint64_t i = 0; i < count; ++i) ASSERT_TRUE(given.insert(first + i).second) << step;
  }
}

TEST_F(Counting, ACleanStopLeavesNoGapAndTruncationStartsAgain) {
  for (std::uint64_t value = 1; value <= 5; ++value) EXPECT_EQ(Take(server_, 1), value);
  server_.Restart();
  EXPECT_EQ(Take(server_, 1), 6U);
  Must(server_.database().TruncateTable(Client(server_).table()));
  EXPECT_EQ(Take(server_, 1), 1U);
}

TEST_F(Counting, ASequenceKeepsItsStepAndDoesNotWrap) {
  const Sequence sequence{.offset = 3, .step = 10, .most = 30};
  EXPECT_EQ(Take(server_, 2, sequence), 3U);
  EXPECT_EQ(Take(server_, 5, sequence), 23U);
  EXPECT_GT(Take(server_, 1, sequence), 30U);
}

}  // namespace
}  // namespace coldbase::db
