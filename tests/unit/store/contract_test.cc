// What store.h promises, asked of both stores.
#include <gmock/gmock.h>

#include <future>
#include <random>

#include "base/bytes.h"
#include "store/open.h"
#include "store/scratch_directory.h"
#include "support/hbase_cluster.h"

namespace coldbase::store {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Keys = std::vector<std::string>;
using Blocks = std::vector<Block>;

struct Embedded {
  ScratchDirectory directory;
  Location location{.embedded_file = directory.path() / "store"};
};

struct OnHBase {
  ScratchNamespace space;
  Location location{.hbase_uri = HBaseUri(), .hbase_namespace = space.name()};
};

std::string Noise(std::size_t size, unsigned seed) {
  std::mt19937_64 random(seed);
  std::string bytes;
  while (bytes.size() < size) AppendFixed(bytes, random(), 8);
  bytes.resize(size);
  return bytes;
}

// The tests of a suite share a store, since HBase takes seconds to make one. Each has its own keys.
template <typename Place>
class Contract : public testing::Test {
 protected:
  static void TearDownTestSuite() { place.reset(); }

  static std::unique_ptr<Store> OpenPrepared() {
    if (!place) place.emplace();
    std::unique_ptr<Store> store = Must(Open(place->location));
    Must(store->Prepare(Patiently()));
    return store;
  }

  static inline std::optional<Place> place;
};

using Places = testing::Types<Embedded, OnHBase>;
TYPED_TEST_SUITE(Contract, Places);

TYPED_TEST(Contract, ServersMayRaceToPrepareANewStore) {
  const TypeParam fresh;
  const auto prepare_and_write = [&](const std::string& name) {
    const auto store = Must(Open(fresh.location));
    Must(store->Prepare(Patiently()));
    Must(store->SwapSlot(name, "", {name, ""}, Patiently()));
    Must(store->PutBlocks(Blocks{{name, name}}, Patiently()));
  };
  const Keys names = {"a", "b", "c", "d"};
  std::vector<std::future<void>> servers;
  for (const auto& name : names) {
    servers.push_back(std::async(std::launch::async, prepare_and_write, name));
  }
  for (auto& server : servers) server.get();

  const auto store = Must(Open(fresh.location));
  Must(store->Prepare(Patiently()));
  EXPECT_EQ(Must(store->ReadTags(names, Patiently())), names);
  EXPECT_EQ(Must(store->ListBlocks("", 10, Patiently())), names);
}

TYPED_TEST(Contract, BlocksComeBackInTheOrderAskedFor) {
  const auto store = this->OpenPrepared();
  const Blocks blocks = {{"\xF0get", "high"}, {"\0get"s, "a\0b"s}, {"\x80get", ""}};
  Must(store->PutBlocks(blocks, Patiently()));
  Must(store->PutBlocks(blocks, Patiently()));
  const Keys keys = {"\x80get", "absent", "\xF0get", "\0get"s, "\xF0get"};
  EXPECT_THAT(Must(this->OpenPrepared()->GetBlocks(keys, Patiently())),
              ElementsAre("", std::nullopt, "high", "a\0b"s, "high"));
}

TYPED_TEST(Contract, EmptyRequestsDoNothing) {
  const auto store = this->OpenPrepared();
  Must(store->PutBlocks(Blocks{{"kept", "x"}}, Patiently()));
  Must(store->PutBlocks({}, Patiently()));
  Must(store->DeleteBlocks({}, Patiently()));
  EXPECT_THAT(Must(store->GetBlocks({}, Patiently())), IsEmpty());
  EXPECT_THAT(Must(store->ReadSlots({}, Patiently())), IsEmpty());
  EXPECT_THAT(Must(store->ListBlocks("", 0, Patiently())), IsEmpty());
  EXPECT_THAT(Must(store->GetBlocks(Keys{"kept"}, Patiently())), ElementsAre("x"));
}

TYPED_TEST(Contract, HoldsTheLargestValuesAndLargeBatches) {
  const auto store = this->OpenPrepared();
  Blocks blocks = {{"largest", Noise(kMaxValueBytes, 0)}};
  for (unsigned i = 1; i <= 60; ++i) blocks.push_back({"large" + Noise(8, i), Noise(500'000, i)});
  for (unsigned i = 1; i <= 6000; ++i) blocks.push_back({"small" + Noise(8, i), Noise(10, i)});
  Must(store->PutBlocks(blocks, Patiently()));

  Keys keys;
  for (const Block& block : blocks) keys.push_back(block.key);
  const auto values = Must(store->GetBlocks(keys, Patiently()));
  ASSERT_EQ(values.size(), blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) ASSERT_TRUE(values[i] == blocks[i].bytes) << i;

  const Slot slot{"tag", blocks[0].bytes};
  EXPECT_TRUE(Must(store->SwapSlot("largest", "", slot, Patiently())));
  EXPECT_TRUE(Must(store->ReadSlots(Keys{"largest"}, Patiently())).at(0) == slot);
}

TYPED_TEST(Contract, RefusesWhatSomeStoreCouldNotHold) {
  const auto store = this->OpenPrepared();
  const std::string huge(kMaxValueBytes + 1, 'x');
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  EXPECT_TRUE(FailsWith(store->PutBlocks(Blocks{{"huge", huge}}, Patiently()), kInvalid));
  EXPECT_TRUE(FailsWith(store->PutBlocks(Blocks{{"", "x"}}, Patiently()), kInvalid));
  EXPECT_TRUE(FailsWith(store->GetBlocks(Keys{""}, Patiently()), kInvalid));
  EXPECT_TRUE(FailsWith(store->SwapSlot("bad", "", {"tag", huge}, Patiently()), kInvalid));
  EXPECT_TRUE(FailsWith(store->SwapSlot("bad", "", {"", "body"}, Patiently()), kInvalid));
  EXPECT_THAT(Must(store->ReadSlots(Keys{"bad"}, Patiently())), ElementsAre(std::nullopt));
}

TYPED_TEST(Contract, ListsKeysBytewiseAndPassesOverDeletedOnes) {
  const TypeParam fresh;
  const auto store = Must(Open(fresh.location));
  Must(store->Prepare(Patiently()));
  EXPECT_THAT(Must(store->ListBlocks("", 1, Patiently())), IsEmpty());

  const Keys keys = {"\0"s, "\0\0"s, "?", "@", "@\0"s, "\x7F", "\xC0", "\xFF", "\xFF\xFF"};
  for (const std::string& key : keys) Must(store->PutBlocks(Blocks{{key, "x"}}, Patiently()));
  EXPECT_EQ(Must(store->ListBlocks("", SIZE_MAX, Patiently())), keys);
  EXPECT_THAT(Must(store->ListBlocks("?", 3, Patiently())), ElementsAre("?", "@", "@\0"s));
  EXPECT_THAT(Must(store->ListBlocks("\x7F\x01", 1, Patiently())), ElementsAre("\xC0"));
  EXPECT_THAT(Must(store->ListBlocks("\xFF\xFF\x01", 1, Patiently())), IsEmpty());

  const Keys doomed = {"?", "@", "\x7F", "\xC0", "never there"};
  Must(store->DeleteBlocks(doomed, Patiently()));
  Must(store->DeleteBlocks(doomed, Patiently()));
  EXPECT_THAT(Must(store->ListBlocks("\x01", 2, Patiently())), ElementsAre("@\0"s, "\xFF"));
  EXPECT_THAT(Must(store->GetBlocks(Keys{"@", "@\0"s}, Patiently())),
              ElementsAre(std::nullopt, "x"));
}

TYPED_TEST(Contract, ASlotChangesOnlyFromTheExpectedTag) {
  const auto store = this->OpenPrepared();
  const Keys names = {"swap", "unwritten"};
  EXPECT_FALSE(Must(store->SwapSlot("swap", "1", {"2", "x"}, Patiently())));
  EXPECT_TRUE(Must(store->SwapSlot("swap", "", {"1\0"s, "first"}, Patiently())));
  for (const std::string& wrong : {""s, "1"s, "1\0\0"s, "2"s}) {
    EXPECT_FALSE(Must(store->SwapSlot("swap", wrong, {"2", "x"}, Patiently())));
  }
  EXPECT_THAT(Must(store->ReadSlots(names, Patiently())),
              ElementsAre(Slot{"1\0"s, "first"}, std::nullopt));

  EXPECT_TRUE(Must(store->SwapSlot("swap", "1\0"s, {"2", ""}, Patiently())));
  EXPECT_THAT(Must(store->ReadSlots(names, Patiently())), ElementsAre(Slot{"2", ""}, std::nullopt));
  EXPECT_THAT(Must(store->ReadTags(names, Patiently())), ElementsAre("2", ""));
  EXPECT_THAT(Must(store->GetBlocks(Keys{"swap"}, Patiently())), ElementsAre(std::nullopt));
}

TYPED_TEST(Contract, RacingServersLoseNoIncrementAndSeeNoTornSlot) {
  constexpr int kIncrements = 40;
  const std::array stores = {this->OpenPrepared(), this->OpenPrepared()};
  ASSERT_TRUE(Must(stores[0]->SwapSlot("counter", "", {"0", "body 0"}, Patiently())));
  const auto increment = [](Store* store) {
    for (int done = 0, at_least = 0; done < kIncrements;) {
      const Slot slot = Must(store->ReadSlots(Keys{"counter"}, Patiently())).at(0).value();
      ASSERT_EQ(slot.body, "body " + slot.tag);
      ASSERT_GE(std::stoi(slot.tag), at_least);
      // Whether this swap wins or loses, the counter has moved on.
      at_least = std::stoi(slot.tag) + 1;
      const std::string next = std::to_string(at_least);
      if (Must(store->SwapSlot("counter", slot.tag, {next, "body " + next}, Patiently()))) ++done;
    }
  };
  std::vector<std::future<void>> threads(6);
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::async(std::launch::async, increment, stores.at(i % 2).get());
  }
  for (auto& thread : threads) thread.get();
  EXPECT_THAT(Must(stores[1]->ReadTags(Keys{"counter"}, Patiently())),
              ElementsAre(std::to_string(threads.size() * kIncrements)));
}

}  // namespace
}  // namespace coldbase::store
