// What is particular to the store on HBase: its tables, and clocks.
#include <gmock/gmock.h>

#include "store/open.h"
#include "support/hbase_cluster.h"

namespace coldbase::store {
namespace {

using hbase::Mutation;
using testing::ElementsAre;
using testing::IsEmpty;
using Keys = std::vector<std::string>;

// Stands for a cell that a server with a fast clock wrote.
constexpr std::int64_t kYear2200 = 7'258'118'400'000;

struct HBaseStore : testing::Test {
  void Write(const hbase::TableName& table, const Mutation& mutation) {
    Must(client.Mutate(table, {&mutation, 1}, hbase::Durability::kSynced, Patiently()));
  }
  std::vector<hbase::TableName> Tables() {
    return Must(client.admin().ListTables(space.name(), Patiently()));
  }
  hbase::Region FirstRegion(const hbase::TableName& table) {
    return Must(client.admin().ListRegions(table, Patiently())).at(0);
  }

  const ScratchNamespace space;
  hbase::Client& client = space.client();
  const hbase::TableName journal{space.name(), "journal"};
  const hbase::TableName blocks{space.name(), "blocks"};
  const std::unique_ptr<Store> store =
      Must(Open({.hbase_uri = HBaseUri("rpc-uri"), .hbase_namespace = space.name()}));
};

TEST(HBaseLocation, IsCheckedForSpelling) {
  for (const char* const name : {"", "a:b", "a-b", "caf\xC3\xA9", "hbase"}) {
    EXPECT_TRUE(FailsWith(Open({.hbase_uri = "hbase+rpc://a", .hbase_namespace = name}),
                          ErrorCode::kInvalidArgument));
  }
  EXPECT_TRUE(FailsWith(Open({.hbase_uri = "a:2181"}), ErrorCode::kInvalidArgument));
}

TEST_F(HBaseStore, KeepsTheDocumentedLayoutAndNoticesHalfASlot) {
  Must(store->Prepare(Patiently()));
  Must(store->PutBlocks(std::array{Block{"key", "bytes"}}, Patiently()));
  Must(store->SwapSlot("name", "", {"tag", "body"}, Patiently()));
  const auto cells_of = [&](const hbase::TableName& table, std::string_view key) {
    const hbase::Row row = Must(client.Get(table, key, {}, Patiently()));
    Keys cells;
    for (const hbase::Cell& cell : row.cells) {
      cells.push_back(fmt::format("{}:{}={}", cell.family, cell.qualifier, cell.value));
    }
    return cells;
  };
  EXPECT_THAT(cells_of(blocks, "key"), ElementsAre("c:v=bytes"));
  EXPECT_THAT(cells_of(journal, "name"), ElementsAre("c:b=body", "c:t=tag"));
  for (const hbase::TableName& table : {journal, blocks}) {
    const auto schema = Must(client.admin().DescribeTable(table, Patiently()));
    EXPECT_EQ(schema.attributes.at("coldbase.store"), "1");
    EXPECT_EQ(schema.families.at("c").at("VERSIONS"), "1");
  }

  Write(journal, {.row = "half", .cells = {{"c", "t", "tag"}}});
  EXPECT_TRUE(FailsWith(store->ReadSlots(Keys{"half"}, Patiently()), ErrorCode::kCorrupt));
}

TEST_F(HBaseStore, AClockThatWentBackRevivesNothing) {
  Must(store->Prepare(Patiently()));
  Write(journal,
        {.row = "slot", .cells = {{"c", "b", "old", kYear2200}, {"c", "t", "9", kYear2200}}});
  // The versions end up in several files and in memory, all with one timestamp.
  for (int tag = 8; tag > 0; --tag) {
    if (tag % 2 == 0) Must(client.admin().FlushRegion(FirstRegion(journal), Patiently()));
    const Slot slot{std::to_string(tag), fmt::format("body {}", tag)};
    ASSERT_TRUE(Must(store->SwapSlot("slot", std::to_string(tag + 1), slot, Patiently())));
    ASSERT_THAT(Must(store->ReadSlots(Keys{"slot"}, Patiently())), ElementsAre(slot));
  }
  Must(client.admin().MoveRegion(FirstRegion(journal), Patiently()));
  EXPECT_THAT(Must(store->ReadSlots(Keys{"slot"}, Patiently())), ElementsAre(Slot{"1", "body 1"}));

  Write(blocks, {.row = "early", .cells = {{"c", "v", "x", kYear2200}}});
  Must(store->DeleteBlocks(Keys{"early", "late"}, Patiently()));
  Write(blocks, {.row = "late", .cells = {{"c", "v", "x", kYear2200}}});
  EXPECT_THAT(Must(store->ListBlocks("", 10, Patiently())), IsEmpty());
}

TEST_F(HBaseStore, FinishesAHalfMadeStoreButNotOneThatLostATable) {
  Must(store->Prepare(Patiently()));
  space.Drop(blocks);
  Must(store->Prepare(Patiently()));
  Must(store->SwapSlot("name", "", {"tag", "body"}, Patiently()));

  const auto blocks_schema = Must(client.admin().DescribeTable(blocks, Patiently()));
  space.Drop(blocks);
  EXPECT_TRUE(FailsWith(store->GetBlocks(Keys{"key"}, Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(FailsWith(store->Prepare(Patiently()), ErrorCode::kMissing));
  EXPECT_THAT(Tables(), ElementsAre(journal));

  Must(client.admin().CreateTable(blocks_schema, {}, Patiently()));
  space.Drop(journal);
  EXPECT_TRUE(FailsWith(store->ReadTags(Keys{"name"}, Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(FailsWith(store->Prepare(Patiently()), ErrorCode::kMissing));
  EXPECT_THAT(Tables(), ElementsAre(blocks));
}

TEST_F(HBaseStore, DoesNotAdoptATableThatIsForeignNewerOrExpiring) {
  Must(client.admin().CreateNamespace(space.name(), Patiently()));
  const std::vector<std::pair<hbase::TableSchema, ErrorCode>> cases = {
      {{blocks, {}, {{"c", {}}}}, ErrorCode::kAlreadyExists},
      {{journal, {{"coldbase.store", "2"}}, {{"c", {}}}}, ErrorCode::kUnsupported},
      {{journal, {{"coldbase.store", "1"}}, {{"c", {{"TTL", "86400"}}}}}, ErrorCode::kRefused},
  };
  for (const auto& [schema, code] : cases) {
    Must(client.admin().CreateTable(schema, {}, Patiently()));
    EXPECT_TRUE(FailsWith(store->Prepare(Patiently()), code));
    EXPECT_THAT(Tables(), ElementsAre(schema.name));
    space.Drop(schema.name);
  }
}

}  // namespace
}  // namespace coldbase::store
