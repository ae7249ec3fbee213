// Random work on a database, and the same work on a std::map.
#include <algorithm>
#include <iostream>
#include <list>
#include <random>

#include "db/harness.h"
#include "store/open.h"
#include "support/hbase_cluster.h"

namespace coldbase::db {
namespace {

using Rows = std::map<std::uint64_t, Item>;

Items ItemsOf(const Rows& rows) {
  Items items;
  for (const auto& [id, item] : rows) items.push_back(item);
  return items;
}

class Model {
 public:
  // --gtest_shuffle and --gtest_random_seed give other runs.
  Model(store::Store& store, std::uint64_t pass) : store_(store), server_(store) {
    const int base = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
    std::cout << "seed " << base << ", pass " << pass << '\n';
    random_.seed(base * 1000 + pass);
    server_.Create();
    writer_.emplace(server_);
  }

  void Run(int steps) {
    for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(step);
      Step();
    }
    Reopen();
    writer_.reset();
    Must(server_.database().ddl().DropTable("t", OutagePolicy::kFail));
    server_.RunMaintenance();
    EXPECT_EQ(BlockKeys(store_, BlockSpace::kRun).size(), 0U);
  }

 private:
  struct Savepoint {
    std::uint64_t mark = 0;
    Rows rows;
  };
  struct Reader {
    Reader(Server& server, Rows seen) : client(server), rows(std::move(seen)) {}
    Client client;
    Rows rows;
  };

  std::uint64_t Below(std::uint64_t end) { return random_() % end; }

  Item AnyItem() {
    Item item{.id = Below(150), .text = std::string(Below(40), static_cast<char>(Below(256)))};
    if (Below(5) != 0) item.group = Below(6);
    if (Below(3) != 0) item.code = Below(300);
    return item;
  }

  void Step() {
    const std::uint64_t choice = Below(100);
    if (choice < 42) return Statement();
    if (choice < 54) return Commit();
    if (choice < 56) return RollBack();
    if (choice < 66) return UseSavepoints();
    if (choice < 78) return RunMaintenance();
    if (choice < 86) return UseOldSnapshots();
    if (choice < 99) return Compare(*writer_, pending_, View::kNewest);
    Reopen();
  }

  void Statement() {
    const Savepoint before{writer_->SetSavepoint(), pending_};
    server_.faults.puts_fail = Below(12) == 0;
    const bool rising = Below(8) == 0;
    Status status;
    for (std::uint64_t left = 1 + Below(Below(4) == 0 ? 60 : 4); left > 0 && status; --left) {
      status = rising ? Write(nullptr, {.id = next_high_id_++, .group = 0}) : AnyChange();
    }
    if (!status) {
      EXPECT_TRUE(server_.faults.puts_fail && status.Is(ErrorCode::kUnreachable))
          << status.error().message;
    }
    server_.faults.puts_fail = false;
    if (!status || Below(10) == 0) Restore(before);
    writer_->ReleaseSavepoint(before.mark);
  }

  Status AnyChange() {
    Item item = AnyItem();
    if (Below(300) > pending_.size() + 120 || pending_.empty()) return Write(nullptr, item);
    const Item old_item = std::next(pending_.begin(), Below(pending_.size()))->second;
    if (Below(2) == 0) {
      CB_TRY(writer_->Remove(old_item));
      pending_.erase(old_item.id);
      return {};
    }
    if (Below(4) != 0) item.id = old_item.id;
    if (Below(2) == 0) item.group = old_item.group;
    if (Below(2) == 0) item.code = old_item.code;
    return Write(&old_item, item);
  }

  Status Write(const Item* old_item, const Item& item) {
    const bool clashes = std::ranges::any_of(pending_, [&](const auto& row) {
      return (old_item == nullptr || row.first != old_item->id) &&
             (row.first == item.id || (item.code && row.second.code == item.code));
    });
    Status status = old_item == nullptr ? writer_->Add(item) : writer_->Change(*old_item, item);
    if (!status && !status.Is(ErrorCode::kDuplicateKey)) return status;
    EXPECT_EQ(!status, clashes) << item;
    if (!status) return {};
    if (old_item != nullptr) pending_.erase(old_item->id);
    pending_[item.id] = item;
    return {};
  }

  void Commit() {
    const bool faulty = Below(30) == 0;
    if (faulty) {
      server_.faults.next_swap = Below(2) == 0 ? SwapFault::kReplyLost : SwapFault::kDelayed;
    }
    const Status status = writer_->Commit();
    server_.faults.next_swap = SwapFault::kNone;
    // The fault may have met a checkpoint, which is not repeated.
    if (!faulty || !status.Is(ErrorCode::kUnreachable)) {
      Must(status);
      committed_ = pending_;
    }
    RollBack();
    EXPECT_EQ(Must(server_.Read()), ItemsOf(committed_));
  }

  void RollBack() {
    writer_->RollBack();
    savepoints_.clear();
    pending_ = committed_;
  }

  void Restore(const Savepoint& savepoint) {
    writer_->RollBackTo(savepoint.mark);
    pending_ = savepoint.rows;
  }

  void UseSavepoints() {
    if (savepoints_.empty() || Below(2) == 0) {
      savepoints_.push_back({writer_->SetSavepoint(), pending_});
      return;
    }
    const auto chosen = savepoints_.begin() + Below(savepoints_.size());
    if (Below(3) == 0) {
      writer_->ReleaseSavepoint(chosen->mark);
      savepoints_.erase(chosen);
      return;
    }
    Restore(*chosen);
    savepoints_.erase(chosen + 1, savepoints_.end());
    Compare(*writer_, pending_, View::kNewest);
  }

  void RunMaintenance() {
    Database& database = server_.database();
    const std::uint64_t choice = Below(12);
    if (choice < 4) Must(database.RunMaintenance());
    if (choice >= 3 && choice < 9) Must(database.compactor().CompactOne(nullptr));
    if (choice == 9) Must(database.garbage_collector().Sweep());
    if (choice == 10) Must(database.journal().Checkpoint());
    if (choice == 11) server_.Compact();
  }

  void UseOldSnapshots() {
    if (readers_.size() < 3) Must(readers_.emplace_back(server_, committed_).client.TakeSnapshot());
    Compare(readers_.front().client, readers_.front().rows, View::kSnapshot);
    if (Below(3) == 0) readers_.pop_front();
  }

  void Reopen() {
    RollBack();
    readers_.clear();
    writer_.reset();
    if (Below(2) == 0) server_.Kill();
    server_.settings.cache_bytes = std::array{0, 20'000, 1 << 20}[Below(3)];
    server_.settings.page_bytes = 16 << Below(12);
    server_.Restart();
    writer_.emplace(server_);
    EXPECT_EQ(Must(server_.Read()), ItemsOf(committed_));
  }

  void Compare(Client& client, const Rows& rows, View view) {
    const auto index = static_cast<std::uint32_t>(Below(kIndexes));
    SCOPED_TRACE(testing::Message() << "index " << index);
    const Contents expected = ContentsOf(ItemsOf(rows), index);
    ASSERT_EQ(Must(client.Scan(index, view)), expected);
    const auto cursor = Must(client.Read(client.table(), index, view));
    for (int walk = 0; walk < 8; ++walk) {
      const bool present = !rows.empty() && Below(2) == 0;
      const Item near = present ? std::next(rows.begin(), Below(rows.size()))->second : AnyItem();
      Walk(*cursor, index, expected, near);
    }
  }

  // Positions the cursor in one of its five ways, and then wanders in both directions.
  void Walk(IndexCursor& cursor, std::uint32_t index, const Contents& expected, const Item& near) {
    const auto before = [&](Contents::const_iterator at) {
      return at == expected.begin() ? expected.end() : std::prev(at);
    };
    const std::string key = near.Key(index);
    const std::uint64_t way = Below(5);
    std::string prefix = way >= 3 ? near.Key(index, 1) : "";
    auto at = expected.lower_bound(key);
    if (way == 0) {
      Must(cursor.Seek(key));
    } else if (way == 1) {
      Must(cursor.SeekBefore(key));
      at = before(at);
    } else if (way == 2) {
      Must(cursor.Find(key));
      at = expected.find(key);
    } else if (way == 3) {
      Must(cursor.SeekWithin(prefix, key));
    } else {
      Must(cursor.SeekLastWithin(prefix));
      while (at != expected.end() && at->first.starts_with(prefix)) ++at;
      at = before(at);
    }
    bool forward = Below(2) == 0;
    for (int move = 0; move < 25; ++move) {
      ASSERT_EQ(cursor.Valid(), at != expected.end() && at->first.starts_with(prefix)) << way;
      if (!cursor.Valid()) return;
      ASSERT_EQ(cursor.key(), at->first) << way;
      ASSERT_EQ(EntryAt(cursor, index), at->second) << way;
      if (Below(10) == 0) {
        cursor.ClearPrefix();
        prefix.clear();
      }
      if (Below(5) == 0) forward = !forward;
      Must(forward ? cursor.Next() : cursor.Prev());
      at = forward ? std::next(at) : before(at);
    }
  }

  store::Store& store_;
  Server server_;
  std::mt19937_64 random_;
  std::optional<Client> writer_;
  Rows committed_;
  Rows pending_;
  std::vector<Savepoint> savepoints_;
  std::list<Reader> readers_;
  std::uint64_t next_high_id_ = 1000;
};

TEST(Model, AgreesInMemory) {
  for (std::uint64_t pass = 0; pass < 6 && !HasFailure(); ++pass) {
    MemoryStore store;
    Model(store, pass).Run(1000);
  }
}

TEST(Model, AgreesOnTheEmbeddedStore) {
  const store::ScratchDirectory directory;
  std::filesystem::create_directories(directory.path());
  const auto store = Must(store::Open({.embedded_file = directory.path() / "store"}));
  Model(*store, 100).Run(300);
}

TEST(Model, AgreesOnHBase) {
  const ScratchNamespace scratch;
  const auto store =
      Must(store::Open({.hbase_uri = HBaseUri(), .hbase_namespace = scratch.name()}));
  Model(*store, 200).Run(120);
}

}  // namespace
}  // namespace coldbase::db
