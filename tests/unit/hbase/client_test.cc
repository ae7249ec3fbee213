// The client against a healthy cluster, whose regions split and move.
#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <optional>
#include <thread>

#include "hbase/test_table.h"

namespace coldbase::hbase {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

// Rows 0 to 59 in five regions, one of them empty, and a sixth for tests that write.
struct Rows : testing::Test {
  void SetUp() override {
    if (table) return;
    table.emplace(Keys{Key(20), Key(30), Key(39) + ",\0"s, Key(40), "s"});
    table->Fill(KeysBetween(0, 60));
  }
  static void TearDownTestSuite() { table.reset(); }

  static Status Apply(const Mutation& mutation) {
    return table->client().Mutate(table->name, {&mutation, 1}, kSynced, Patiently());
  }

  static inline std::optional<TestTable> table;
};

TEST_F(Rows, BothKindsOfUriLeadToTheDataAndTheMaster) {
  for (const char* const file : {"uri", "rpc-uri"}) {
    const auto client = Must(Client::Create(HBaseUri(file)));
    EXPECT_EQ(ValueOf(Must(client->Get(table->name, Key(25), {}, Patiently()))), Key(25));
    EXPECT_THAT(Must(client->admin().ListTables(table->name.space, Patiently())),
                ElementsAre(table->name));
  }
}

TEST_F(Rows, GetsManyRowsInTheOrderAskedForWithOnlyTheChosenColumns) {
  const std::vector<std::string_view> keys = {"row00059", "nothing", "row00020", "row00019"};
  const auto rows =
      Must(table->client().Get(table->name, keys, {{"f", {"b"}}, {"g"}}, Patiently()));
  ASSERT_THAT(rows, SizeIs(4));
  EXPECT_THAT(rows[1].cells, IsEmpty());
  for (const std::size_t i : {0, 2, 3}) {
    ASSERT_THAT(rows[i].cells, SizeIs(2));
    EXPECT_EQ(rows[i].Find("f", "b")->value, keys[i]);
    EXPECT_EQ(rows[i].Find("g", "a")->value, keys[i]);
  }
}

TEST_F(Rows, ScansEveryRangeInBothDirections) {
  for (const int from : {0, 19, 20, 21, 39, 40}) {
    for (const int to : {0, 20, 21, 30, 40, 41, 60}) {
      SCOPED_TRACE(fmt::format("from {} to {}", from, to));
      // A new client each time has to find the regions in hbase:meta.
      const auto client = Must(Client::Create(HBaseUri("rpc-uri")));
      Scan scan{.from = from == 0 ? "" : Key(from), .to = Key(to), .reversed = true};
      EXPECT_EQ(ScanAll(*client, table->name, scan), Reversed(KeysBetween(from, to)));
      scan.reversed = false;
      EXPECT_EQ(ScanAll(*client, table->name, scan), KeysBetween(from, to));
    }
  }
}

TEST_F(Rows, JoinsRowsThatArriveInPiecesAndStopsAtTheLimit) {
  for (const std::size_t reply_bytes : {1, 250, 1 << 20}) {
    for (const int limit : {1, 5, 6, 27}) {
      SCOPED_TRACE(fmt::format("{} rows by {} bytes", limit, reply_bytes));
      const Scan scan{.limit = static_cast<std::size_t>(limit), .reply_bytes = reply_bytes};
      Scan forward = scan;
      forward.from = Key(15);
      EXPECT_EQ(ScanAll(table->client(), table->name, forward), KeysBetween(15, 15 + limit));
      Scan backward = scan;
      backward.to = Key(45);
      backward.reversed = true;
      EXPECT_EQ(ScanAll(table->client(), table->name, backward),
                Reversed(KeysBetween(45 - limit, 45)));
    }
  }
}

TEST_F(Rows, AScanOfKeysLeavesTheValuesBehind) {
  const auto rows = Must(
      table->client().OpenScanner(table->name, {.keys_only = true, .limit = 1}).Next(Patiently()));
  ASSERT_THAT(rows, SizeIs(1));
  EXPECT_EQ(rows[0].key, Key(0));
  EXPECT_EQ(ValueOf(rows[0]), "");
}

TEST_F(Rows, DeletesColumnsAndRows) {
  table->Fill({"some", "whole"});
  Must(Apply({.kind = Mutation::Kind::kDeleteColumns, .row = "some", .cells = {{"f", "a"}}}));
  Must(Apply({.kind = Mutation::Kind::kDeleteRow, .row = "whole"}));
  EXPECT_TRUE(FailsWith(Apply({.kind = Mutation::Kind::kDeleteColumns, .row = "some"}),
                        ErrorCode::kInvalidArgument));
  EXPECT_EQ(table->Read("some"), "absent");
  EXPECT_THAT(Must(table->client().Get(table->name, "some", {}, Patiently())).cells, SizeIs(2));
  EXPECT_THAT(Must(table->client().Get(table->name, "whole", {}, Patiently())).cells, IsEmpty());
}

TEST_F(Rows, TakesTheLongestKeyAndRefusesALongerOne) {
  const std::string longest(32767, 'z');
  const auto client = Must(Client::Create(HBaseUri()));
  Must(client->Mutate(table->name, std::array{Put(longest, "x")}, kSynced, Patiently()));
  EXPECT_EQ(table->Read(longest), "x");
  EXPECT_TRUE(FailsWith(Apply(Put(longest + "z", "x")), ErrorCode::kInvalidArgument));
}

TEST_F(Rows, ReadsMoreThanFitsInOneReply) {
  const std::string value(9 << 20, 'v');
  Must(Apply(Put("tall", value)));
  const std::vector<std::string_view> keys(14, "tall");
  const auto rows = Must(table->client().Get(table->name, keys, {}, Patiently()));
  ASSERT_THAT(rows, SizeIs(keys.size()));
  for (const Row& row : rows) EXPECT_TRUE(ValueOf(row) == value);
}

TEST_F(Rows, ARefusalIsShortAndNamesTheServerAndTheCause) {
  const Status too_large = Apply(Put("too large", std::string(11 << 20, 'v')));
  ASSERT_TRUE(FailsWith(too_large, ErrorCode::kRefused));
  EXPECT_THAT(
      too_large.error().message,
      testing::AllOf(HasSubstr(table->Regions().back().server.ToString()),
                     HasSubstr("exceeds limit"), Not(HasSubstr("\n")), SizeIs(testing::Lt(300))));
  EXPECT_TRUE(FailsWith(Apply({.row = "x", .cells = {{"no family", "a", "x"}}}),
                        ErrorCode::kInvalidArgument));
}

TEST_F(Rows, AMissingTableIsNotAnEmptyOne) {
  // In hbase:meta these sort just before and just after the table that exists.
  for (const char* const name : {"s", "t2"}) {
    const TableName missing{table->name.space, name};
    Client& client = table->client();
    EXPECT_TRUE(FailsWith(client.Get(missing, "x", {}, Patiently()), ErrorCode::kMissing));
    for (const bool reversed : {false, true}) {
      EXPECT_TRUE(FailsWith(client.OpenScanner(missing, {.reversed = reversed}).Next(Patiently()),
                            ErrorCode::kMissing));
    }
  }
}

TEST_F(Rows, CallsThatShareAConnectionGetTheirOwnAnswers) {
  const auto client = Must(Client::Create(HBaseUri(), {.connections_per_server = 1}));
  std::vector<std::future<void>> threads(16);
  for (int thread = 0; auto& done : threads) {
    done = std::async(std::launch::async, [&, first = thread++] {
      for (int i = first; i < first + 100; ++i) {
        ASSERT_EQ(ValueOf(Must(client->Get(table->name, Key(i % 60), {}, Patiently()))),
                  Key(i % 60));
      }
    });
  }
  for (auto& thread : threads) thread.get();
}

TEST(Administration, FollowsATableFromCreationToDeletion) {
  const ScratchNamespace space;
  Client& client = space.client();
  Admin admin = client.admin();
  const TableName name{space.name(), "t"};
  const TableSchema schema{name, {{"owner", "test"}}, {{"f", {{"VERSIONS", "3"}}}}};
  EXPECT_TRUE(FailsWith(admin.CreateTable(schema, {}, Patiently()), ErrorCode::kMissing));
  Must(admin.CreateNamespace(space.name(), Patiently()));
  EXPECT_TRUE(
      FailsWith(admin.CreateNamespace(space.name(), Patiently()), ErrorCode::kAlreadyExists));

  EXPECT_TRUE(
      FailsWith(admin.CreateTable(schema, {"m", "c"}, Patiently()), ErrorCode::kInvalidArgument));
  Must(admin.CreateTable(schema, {"m"}, Patiently()));
  EXPECT_TRUE(FailsWith(admin.CreateTable(schema, {}, Patiently()), ErrorCode::kAlreadyExists));
  const TableSchema described = Must(admin.DescribeTable(name, Patiently()));
  EXPECT_EQ(described.attributes.at("owner"), "test");
  EXPECT_EQ(described.families.at("f").at("VERSIONS"), "3");
  EXPECT_THAT(Must(admin.ListRegions(name, Patiently())), SizeIs(2));
  Must(client.Mutate(name, std::array{Put("x", "kept")}, kSynced, Patiently()));

  EXPECT_TRUE(FailsWith(admin.DeleteTable(name, Patiently()), ErrorCode::kRefused));
  EXPECT_TRUE(FailsWith(admin.DeleteNamespace(space.name(), Patiently()), ErrorCode::kRefused));
  EXPECT_TRUE(Must(admin.IsEnabled(name, Patiently())));
  Must(admin.DisableTable(name, Patiently()));
  EXPECT_FALSE(Must(admin.IsEnabled(name, Patiently())));
  EXPECT_TRUE(FailsWith(client.Get(name, "x", {}, Patiently()), ErrorCode::kRefused));
  Must(admin.EnableTable(name, Patiently()));
  EXPECT_EQ(ValueOf(Must(client.Get(name, "x", {}, Patiently()))), "kept");

  space.Drop(name);
  EXPECT_TRUE(FailsWith(client.Get(name, "x", {}, Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(FailsWith(admin.DescribeTable(name, Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(FailsWith(admin.IsEnabled(name, Patiently()), ErrorCode::kMissing));
}

TEST(Administration, ANamespaceKeepsItsPropertiesUntilTheyAreReplaced) {
  const ScratchNamespace space;
  Admin admin = space.client().admin();
  const NamespaceSchema first{space.name(), {{"a", "1"}, {"b", "2"}}};
  const NamespaceSchema second{space.name(), {{"b", "3"}}};
  EXPECT_TRUE(FailsWith(admin.DescribeNamespace(space.name(), Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(FailsWith(admin.ModifyNamespace(first, Patiently()), ErrorCode::kMissing));
  Must(admin.CreateNamespace(first, Patiently()));
  EXPECT_THAT(Must(admin.ListNamespaces(Patiently())), testing::Contains(space.name()));
  EXPECT_EQ(Must(admin.DescribeNamespace(space.name(), Patiently())).properties, first.properties);
  Must(admin.ModifyNamespace(second, Patiently()));
  EXPECT_EQ(Must(admin.DescribeNamespace(space.name(), Patiently())).properties, second.properties);
}

TEST(Administration, AddsAndChangesFamilies) {
  const TestTable table;
  Admin admin = table.admin();
  EXPECT_TRUE(FailsWith(admin.ModifyFamily(table.name, "h", {}, Patiently()), ErrorCode::kMissing));
  EXPECT_TRUE(
      FailsWith(admin.AddFamily(table.name, "f", {}, Patiently()), ErrorCode::kAlreadyExists));
  Must(admin.AddFamily(table.name, "h", {{"VERSIONS", "3"}, {"note", "old"}}, Patiently()));
  const Mutation put{.row = "x", .cells = {{"h", "a", "x"}}};
  Must(table.client().Mutate(table.name, {&put, 1}, kSynced, Patiently()));
  EXPECT_EQ(Must(admin.DescribeTable(table.name, Patiently())).families.at("h").at("note"), "old");

  Must(admin.ModifyFamily(table.name, "h", {{"VERSIONS", "5"}}, Patiently()));
  const Attributes changed = Must(admin.DescribeTable(table.name, Patiently())).families.at("h");
  EXPECT_EQ(changed.at("VERSIONS"), "5");
  EXPECT_FALSE(changed.contains("note"));
}

TEST(Administration, AMajorCompactionForgetsADeletion) {
  const TestTable table;
  Admin admin = table.admin();
  const Region region = table.Regions().at(0);
  const auto apply = [&](const Mutation& mutation) {
    Must(table.client().Mutate(table.name, {&mutation, 1}, kSynced, Patiently()));
  };
  const Mutation old_put{.row = "x", .cells = {{"f", "a", "old", 5}}};
  apply({.kind = Mutation::Kind::kDeleteRow, .row = "x", .delete_up_to = 10});
  apply(old_put);
  Must(admin.FlushRegion(region, Patiently()));
  EXPECT_EQ(table.Read("x"), "absent");

  Must(admin.CompactRegion(region, Patiently()));
  const Deadline deadline = Patiently();
  while (Must(admin.IsCompacting(region, deadline))) {
    ASSERT_FALSE(deadline.Expired());
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  apply(old_put);
  EXPECT_EQ(table.Read("x"), "old");
}

void MoveAndCheck(const TestTable& table, std::size_t index) {
  const Region before = table.Regions().at(index);
  Must(table.admin().MoveRegion(before, Patiently()));
  EXPECT_NE(table.Regions().at(index).server, before.server);
}

TEST(Regions, ScansInBothDirectionsOutliveAMoveAndASplit) {
  const TestTable table;
  const Keys keys = KeysBetween(0, 300);
  table.Fill(keys);
  // Its own client, so that its cache goes stale. Replies end in the middle of a row.
  const auto client = Must(Client::Create(HBaseUri()));
  Scanner forward = client->OpenScanner(table.name, {.reply_bytes = 1100});
  Scanner backward = client->OpenScanner(table.name, {.reversed = true, .reply_bytes = 1100});
  Keys ascending;
  Keys descending;
  const auto advance_both = [&] {
    for (int i = 0; i < 2; ++i) {
      ASSERT_TRUE(Advance(forward, ascending) && Advance(backward, descending));
    }
    ASSERT_LT(ascending.size(), 150);
  };

  advance_both();
  MoveAndCheck(table, 0);
  advance_both();
  Must(table.admin().FlushRegion(table.Regions().at(0), Patiently()));
  advance_both();
  Must(table.admin().SplitRegion(table.Regions().at(0), Key(150), Patiently()));
  ASSERT_THAT(table.Regions(), SizeIs(2));
  EXPECT_EQ(Drain(forward, ascending), keys);
  EXPECT_EQ(Drain(backward, descending), Reversed(keys));
}

TEST(Regions, WritesOutliveAMoveAndASplit) {
  const TestTable table;
  table.Fill({"a", "z"});
  const auto client = Must(Client::Create(HBaseUri()));
  std::atomic<int> written = 0;
  const auto write = [&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); written = ++i) {
      const std::string now = Key(i);
      const std::string before = i == 0 ? "" : Key(i - 1);
      const std::string low = "b" + now;
      const std::string high = "y" + now;
      Must(client->Mutate(table.name, std::array{Put(low, now), Put(high, now)}, kSynced,
                          Patiently()));
      ASSERT_TRUE(Must(client->MutateIf(table.name, {"f", "a", before}, Put("counter", now),
                                        kSynced, Patiently())));
    }
  };
  std::jthread writer([&](const std::stop_token& stop) { EXPECT_NO_THROW(write(stop)); });
  const auto await_a_write = [&] {
    const Deadline deadline = Patiently();
    for (const int target = written + 2; written < target;) {
      ASSERT_FALSE(deadline.Expired());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };

  await_a_write();
  MoveAndCheck(table, 0);
  await_a_write();
  Must(table.admin().SplitRegion(table.Regions().at(0), "m", Patiently()));
  await_a_write();
  MoveAndCheck(table, 1);
  await_a_write();
  writer.request_stop();
  writer.join();

  EXPECT_EQ(table.Read("counter"), Key(written - 1));
  for (const std::string& key : KeysBetween(0, written)) {
    ASSERT_EQ(table.Read("b" + key), key);
    ASSERT_EQ(table.Read("y" + key), key);
  }
}

}  // namespace
}  // namespace coldbase::hbase
