// What keeps memory and work in proportion: sorting, write budgets, pinned memtables and dead
// ranges.
#include <algorithm>
#include <list>
#include <random>
#include <set>

#include "db/harness.h"

namespace coldbase::db {
namespace {

TEST(EntrySort, AgreesWithComparingKeys) {
  std::mt19937_64 random(1);
  for (const std::size_t common_bytes : {0, 5, 16, 41}) {
    for (const std::size_t max_bytes : {1, 4, 30}) {
      MemTable memtable;
      std::vector<std::pair<std::string, int>> expected;
      for (int ordinal = 0; ordinal < 3000; ++ordinal) {
        std::string key(common_bytes, 'k');
        // Zeros matter, because the sort pads short keys with them.
        for (auto left = 1 + random() % max_bytes; left > 0; --left)
          key += "\0\0\1\xff"[random() % 4];
        memtable.Add(key, "row");
        expected.emplace_back(key, -ordinal);
      }
      std::ranges::sort(expected);
      std::vector<std::pair<std::string, int>> sorted;
      for (const MemTable::Entry* entry : memtable.Sorted(0, memtable.size())) {
        sorted.emplace_back(entry->key(), -static_cast<int>(entry->ordinal));
      }
      EXPECT_EQ(sorted, expected);
    }
  }
}

using Memory = OneServer;

TEST_F(Memory, ManyTransactionsShareOneBudget) {
  constexpr std::uint64_t kClients = 20;
  constexpr std::uint64_t kRows = 150;
  constexpr std::size_t kBufferBytes = 64'000;
  server_.settings.write_buffer_bytes = kBufferBytes;
  server_.settings.row_lock_bytes = SIZE_MAX;
  server_.Restart();
  std::list<Client> clients;
  for (std::uint64_t number = 0; number < kClients; ++number) {
    Must(clients.emplace_back(server_).AddAll(Numbered(number * kRows, (number + 1) * kRows)));
  }
  const std::size_t held = server_.database().write_budget().bytes();
  EXPECT_GT(held, 3 * kBufferBytes);
  EXPECT_LT(held, 5 * kBufferBytes);
  for (Client& client : clients) Must(client.Commit());
  EXPECT_EQ(server_.database().write_budget().bytes(), 0U);
  EXPECT_EQ(Must(server_.Read()), Numbered(0, kClients * kRows));
}

TEST_F(Memory, IdleSnapshotsLetGoOfFlushedMemTables) {
  Items items = Numbered(0, 10);
  server_.Load(items);
  std::list<std::pair<Client, Items>> readers;
  std::set<std::weak_ptr<MemTable>, std::owner_less<>> memtables;
  for (std::uint64_t step = 0; step < 200; ++step) {
    Client writer(server_);
    const Item old_item = items[step % items.size()];
    const Item item{.id = old_item.id, .group = step, .text = std::to_string(step)};
    Must(writer.Change(old_item, item));
    Must(writer.Commit());
    items[step % items.size()] = item;
    readers.emplace_back(std::piecewise_construct, std::tie(server_), std::tie(items));
    Must(readers.back().first.TakeSnapshot());
    const auto table = Must(server_.database().OpenTable("t"));
    for (const Layers& layers : table->indexes) {
      for (const Layer& layer : layers) memtables.insert(layer.memtable);
    }
    if (step % 25 == 0) server_.RunMaintenance();
  }
  server_.RunMaintenance();
  std::size_t bytes = 0;
  for (const auto& weak : memtables) bytes += weak.expired() ? 0 : weak.lock()->MemoryBytes();
  EXPECT_LE(bytes, server_.settings.memtable_bytes + server_.database().Current()->memory_bytes);
  for (auto& [reader, seen] : readers) {
    EXPECT_EQ(Must(reader.Rows()), seen);
    EXPECT_EQ(Must(reader.Scan(kByGroup)), ContentsOf(seen, kByGroup));
  }
  readers.clear();
  Must(server_.database().ddl().DropTable("t", OutagePolicy::kFail));
  // One round deletes only so many runs.
  for (int round = 0; round < 8; ++round) server_.RunMaintenance();
  EXPECT_TRUE(RunBlocks().empty());
}

// The ids of the first or the last `limit` rows.
std::vector<std::uint64_t> EndOfTable(Client& client, bool forward, std::size_t limit,
                                      View view = View::kNewest) {
  const auto cursor = Must(client.Read(client.table(), kPrimary, view));
  Must(forward ? cursor->Seek("") : cursor->SeekBefore(""));
  std::vector<std::uint64_t> ids;
  for (; cursor->Valid() && ids.size() < limit; Must(forward ? cursor->Next() : cursor->Prev())) {
    ids.push_back(Must(ItemAt(*cursor)).id);
  }
  return ids;
}

std::vector<std::uint64_t> EndOf(const std::set<std::uint64_t>& rows, bool forward,
                                 std::size_t limit) {
  std::vector<std::uint64_t> ids(rows.begin(), rows.end());
  if (!forward) std::ranges::reverse(ids);
  ids.resize(std::min(limit, ids.size()));
  return ids;
}

class DeadRangesTest : public OneServer, public testing::WithParamInterface<bool> {
 protected:
  static constexpr std::uint64_t kRows = 10'000;

  DeadRangesTest() {
    server_.settings.write_buffer_bytes = 100'000;
    server_.settings.memtable_bytes = 200'000;
    server_.settings.inline_bytes = 10'000;
    Items items;
    for (std::uint64_t id = 0; id < kRows; ++id) {
      items.push_back({id});
      rows_.insert(id);
    }
    server_.Load(items);
  }

  void Purge(Client& client, bool forward, std::size_t limit) {
    const auto ids = EndOfTable(client, forward, limit);
    ASSERT_EQ(ids, EndOf(rows_, forward, limit));
    for (const std::uint64_t id : ids) {
      Must(client.Remove({id}));
      rows_.erase(id);
    }
  }
  std::uint64_t tombstones_read() { return server_.database().dead_ranges().tombstones_read(); }

  std::set<std::uint64_t> rows_;
};

// Nothing compacts the runs here, so without the ranges 100 batches would read 50 times the rows.
TEST_P(DeadRangesTest, BatchesOfDeletesReadEachTombstoneAFewTimes) {
  for (Client client(server_); !rows_.empty() && !HasFailure(); Must(client.Commit())) {
    Purge(client, GetParam(), 100);
  }
  EXPECT_GT(tombstones_read(), kRows / 2);
  EXPECT_LT(tombstones_read(), 4 * kRows);
}

TEST_P(DeadRangesTest, SoDoBatchesInOneTransaction) {
  for (Client client(server_); !rows_.empty() && !HasFailure();) Purge(client, GetParam(), 100);
  EXPECT_GT(tombstones_read(), kRows / 2);
  EXPECT_LT(tombstones_read(), 5 * kRows);
}

TEST_P(DeadRangesTest, HideNoRowThatIsOrWasThere) {
  std::mt19937_64 random(GetParam() ? 1 : 2);
  Client client(server_);
  Client reader(server_);
  std::set<std::uint64_t> committed = rows_;
  std::set<std::uint64_t> seen = rows_;
  Must(reader.TakeSnapshot());
  for (int step = 0; step < 600 && !HasFailure(); ++step) {
    const std::set<std::uint64_t> before = rows_;
    const std::uint64_t savepoint = client.SetSavepoint();
    Purge(client, random() % 8 == 0 ? !GetParam() : GetParam(), random() % 40);
    for (std::uint64_t left = random() % 20; left > 0; --left) {
      if (const std::uint64_t id = random() % kRows; rows_.insert(id).second)
        Must(client.Add({id}));
    }
    EXPECT_EQ(EndOfTable(client, GetParam(), 30), EndOf(rows_, GetParam(), 30));
    EXPECT_EQ(EndOfTable(reader, GetParam(), 30, View::kSnapshot), EndOf(seen, GetParam(), 30));
    EXPECT_EQ(EndOfTable(reader, GetParam(), 30), EndOf(committed, GetParam(), 30));
    const std::uint64_t choice = random() % 40;
    if (choice < 6) {
      client.RollBackTo(savepoint);
      rows_ = before;
    } else if (choice < 8) {
      client.RollBack();
      rows_ = committed;
    } else if (choice < 24) {
      Must(client.Commit());
      committed = rows_;
    } else if (choice == 24) {
      Must(server_.database().compactor().CompactOne(nullptr));
    } else if (choice == 25) {
      Must(server_.database().compactor().FlushTable(client.table()));
    } else if (choice == 26) {
      reader.RollBack();
      Must(reader.TakeSnapshot());
      seen = committed;
    }
    client.ReleaseSavepoint(savepoint);
  }
  EXPECT_GT(tombstones_read(), 0U);
}

INSTANTIATE_TEST_SUITE_P(EitherDirection, DeadRangesTest, testing::Bool());

}  // namespace
}  // namespace coldbase::db
