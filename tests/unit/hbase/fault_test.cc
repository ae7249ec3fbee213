// The client when servers are unavailable, replies are lost, or replies are wrong.
#include <gmock/gmock.h>

#include <optional>

#include "hbase/proto/data.pb.h"
#include "hbase/proxy.h"
#include "hbase/test_table.h"

namespace coldbase::hbase {
namespace {

using testing::HasSubstr;

constexpr ErrorCode kUnknown = ErrorCode::kUnknownOutcome;
constexpr ErrorCode kUnreachable = ErrorCode::kUnreachable;

// Turns a function that edits a parsed message into one that edits its bytes.
template <typename Message>
auto Editing(std::function<void(Message&)> edit) {
  return [edit](std::string& bytes, auto&... /*cell_block*/) {
    Message message;
    EXPECT_TRUE(message.ParseFromString(bytes));
    edit(message);
    bytes = message.SerializeAsString();
  };
}

std::string WhyUnreachable(const std::string& uri) {
  const auto client = Must(Client::Create(uri));
  // Nothing was sent, so the outcome of a write is not in doubt.
  const auto result = client->MutateIf({"a", "b"}, {"f", "a"}, Put("x", "y"), kSynced, Briefly());
  EXPECT_TRUE(FailsWith(result, kUnreachable));
  return result ? "" : result.error().message;
}

TEST(AbsentServer, ARefusedConnectionIsNamed) {
  const Socket closed;
  const std::string address = closed.Bind().ToString();
  testing::internal::CaptureStderr();
  EXPECT_EQ(WhyUnreachable("hbase+rpc://" + address),
            "cannot reach HBase at " + address + ": Connection refused");
  EXPECT_EQ(WhyUnreachable("hbase+zk://" + address),
            "cannot reach HBase's ZooKeeper at " + address + ": Connection refused");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(AbsentServer, ASilentOneIsGivenUpAtTheDeadline) {
  const Socket silent;
  const std::string address = silent.Bind().ToString();
  silent.Listen();
  EXPECT_THAT(WhyUnreachable("hbase+rpc://" + address), HasSubstr(address + ": no reply in time"));
  EXPECT_THAT(WhyUnreachable("hbase+zk://" + address), HasSubstr(address + ": no reply in time"));
}

// ThreadSanitizer crashes on the threads that the C library starts for a look-up.
#ifndef __SANITIZE_THREAD__
TEST(AbsentServer, NamesAreResolved) {
  const Socket closed;
  const std::string port = std::to_string(closed.Bind().port);
  // The resolver settles both names without asking a name server.
  for (const std::string scheme : {"hbase+rpc://", "hbase+zk://"}) {
    EXPECT_THAT(WhyUnreachable(fmt::format("{}127.1:{}", scheme, port)), HasSubstr("refused"));
    EXPECT_THAT(WhyUnreachable(fmt::format("{}a..b:{}", scheme, port)),
                HasSubstr("a..b:" + port + ": cannot resolve its name"));
  }
}
#endif

TEST(AbsentServer, AnotherKindOfServerIsNotBelieved) {
  const Socket listener;
  const std::string address = listener.Bind().ToString();
  listener.Listen();
  const std::jthread web_server([&] {
    std::vector<std::unique_ptr<Socket>> clients;
    while (auto client = listener.Accept()) {
      clients.emplace_back(std::move(client))->Write("HTTP/1.1 400 Bad Request\r\n\r\n");
    }
  });
  EXPECT_THAT(WhyUnreachable("hbase+rpc://" + address), HasSubstr("malformed reply"));
  EXPECT_THAT(WhyUnreachable("hbase+zk://" + address), HasSubstr("malformed reply"));
  listener.Shutdown();
}

TEST(AbsentServer, AWrongZooKeeperPathIsNamed) {
  const auto client = Must(Client::Create(HBaseUri() + "-not"));
  const auto row = client->Get({"a", "b"}, "x", {}, Deadline::After(std::chrono::seconds(2)));
  ASSERT_TRUE(FailsWith(row, kUnreachable));
  EXPECT_THAT(row.error().message, HasSubstr("-not/meta-region-server"));
}

// Rows 0 to 39 in two regions. Tests that write use keys that sort after these.
struct Faults : testing::Test {
  void SetUp() override {
    if (table) return;
    table.emplace(Keys{Key(20)});
    table->Fill(KeysBetween(0, 40));
  }
  static void TearDownTestSuite() { table.reset(); }

  Result<bool> PutIfAbsent(std::string_view row, Deadline deadline = Patiently()) {
    return client->MutateIf(table->name, {"f", "a"}, Put(row, "new"), kSynced, deadline);
  }

  void ExpectRightGets() {
    const std::vector<std::string_view> keys = {"row00001", "row00001 absent", "row00002"};
    Keys values;
    for (const Row& row : Must(client->Get(table->name, keys, {{"f", {"a"}}}, Patiently()))) {
      values.push_back(ValueOf(row));
    }
    EXPECT_THAT(values, testing::ElementsAre(Key(1), "absent", Key(2)));
    EXPECT_TRUE(proxy.InjectionDone());
  }

  // The replies end in the middle of rows, and the injection strikes after the first.
  void ExpectRightScans(Injection injection) {
    injection.method = "Scan";
    injection.skip = 1;
    for (const bool reversed : {false, true}) {
      proxy.Inject(injection);
      const Scan scan{.to = Key(40), .reversed = reversed, .reply_bytes = 1100};
      const Keys all = KeysBetween(0, 40);
      EXPECT_EQ(ScanAll(*client, table->name, scan), reversed ? Reversed(all) : all);
      EXPECT_TRUE(proxy.InjectionDone());
    }
  }

  void LosePatienceQuickly() {
    client =
        Must(Client::Create(HBaseUri(), proxy.Route({.rpc_timeout = std::chrono::seconds(1)})));
  }

  static inline std::optional<TestTable> table;
  Proxy proxy;
  std::unique_ptr<Client> client = Must(Client::Create(HBaseUri(), proxy.Route()));
};

TEST_F(Faults, DeadHostsInTheUriArePassedOver) {
  const Socket closed;
  const Socket silent;
  const std::string dead = closed.Bind().ToString() + "," + silent.Bind().ToString() + ",";
  silent.Listen();
  for (const char* const file : {"uri", "rpc-uri"}) {
    std::string uri = HBaseUri(file);
    uri.insert(uri.find("//") + 2, dead);
    const auto direct = Must(Client::Create(uri, {.rpc_timeout = std::chrono::seconds(1)}));
    EXPECT_EQ(ValueOf(Must(direct->Get(table->name, Key(1), {}, Patiently()))), Key(1));
  }
}

TEST_F(Faults, ConnectionsAreReusedUntilTheyFallSilent) {
  LosePatienceQuickly();
  ExpectRightGets();
  const std::size_t connections = proxy.Connections();
  for (int i = 0; i < 20; ++i) ExpectRightGets();
  EXPECT_LT(proxy.Connections(), connections + 5);
  proxy.SilenceConnections();
  ExpectRightGets();
}

TEST_F(Faults, WritesAskForTheDurabilityThatTheCallerChose) {
  std::atomic<int> asked = 0;
  const auto of_batch = [&](pb::MultiRequest& request) {
    asked = request.regions(0).actions(0).mutation().durability();
  };
  proxy.Inject(
      {.method = "Multi", .times = 2, .edit_request = Editing<pb::MultiRequest>(of_batch)});
  Must(client->Mutate(table->name, std::array{Put("sync", "")}, kSynced, Patiently()));
  EXPECT_EQ(asked, 4);
  Must(client->Mutate(table->name, std::array{Put("sync", "")}, Durability::kFlushed, Patiently()));
  EXPECT_EQ(asked, 3);

  const auto of_one = [&](pb::MutateRequest& request) { asked = request.mutation().durability(); };
  proxy.Inject({.method = "Mutate", .edit_request = Editing<pb::MutateRequest>(of_one)});
  Must(PutIfAbsent("sync"));
  EXPECT_EQ(asked, 4);
}

// Has the server turn down the second entry of a call, which is the barrier of a large write.
Injection SpoilTheBarrier(std::atomic<int>& calls) {
  const auto spoil = [&calls](pb::MultiRequest& request) {
    if (calls++ > 0) return;
    ASSERT_EQ(request.regions_size(), 2);
    EXPECT_EQ(request.regions(1).actions_size(), 1);
    request.mutable_regions(1)->mutable_region()->set_name(
        "t,,1.0123456789abcdef0123456789abcdef.");
  };
  return {.method = "Multi", .times = 9, .edit_request = Editing<pb::MultiRequest>(spoil)};
}

TEST_F(Faults, ASyncBarrierThatFailsIsSentAgain) {
  const std::string half(40'000, 'x');
  const std::string large = half + half;
  std::atomic<int> calls = 0;
  proxy.Inject(SpoilTheBarrier(calls));
  Must(client->Mutate(table->name, std::array{Put("sync1", large)}, kSynced, Patiently()));
  EXPECT_EQ(calls.exchange(0), 2);
  const std::array two = {Put("sync2", half), Put("sync3", half)};
  Must(client->Mutate(table->name, two, kSynced, Patiently()));
  EXPECT_EQ(calls.exchange(0), 2);
  const auto put_if_absent = [&] {
    return Must(
        client->MutateIf(table->name, {"f", "a"}, Put("sync4", large), kSynced, Patiently()));
  };
  EXPECT_TRUE(put_if_absent());
  EXPECT_EQ(calls, 2);
  EXPECT_FALSE(put_if_absent());
  EXPECT_TRUE(table->Read("sync1") == large && table->Read("sync4") == large);
  EXPECT_TRUE(table->Read("sync2") == half && table->Read("sync3") == half);
}

TEST_F(Faults, ALargeConditionalWriteWithoutAGoodReplyIsNeverRepeated) {
  const std::string large(100'000, 'x');
  const auto fail = [](pb::MultiReply& reply) {
    reply.mutable_regions(0)->mutable_exception()->set_java_class("java.io.IOException");
  };
  const auto omit = [](pb::MultiReply& reply) { reply.mutable_regions(0)->clear_processed(); };
  const std::vector<Injection> injections = {{.hang_up = true},
                                             {.edit_reply = Editing<pb::MultiReply>(fail)},
                                             {.edit_reply = Editing<pb::MultiReply>(omit)}};
  for (int number = 0; Injection injection : injections) {
    const std::string row = "unknown-large" + Key(number++);
    injection.method = "Multi";
    proxy.Inject(injection);
    EXPECT_TRUE(
        FailsWith(client->MutateIf(table->name, {"f", "a"}, Put(row, large), kSynced, Patiently()),
                  kUnknown));
  }
}

TEST_F(Faults, PlainWritesAreRepeatedAndAreInDoubtOnlyIfTheyLeft) {
  const std::array put = {Put("write", "x")};
  proxy.Inject({.method = "Multi", .times = 3, .hang_up = true});
  Must(client->Mutate(table->name, put, kSynced, Patiently()));
  EXPECT_TRUE(proxy.InjectionDone());
  EXPECT_EQ(table->Read("write"), "x");

  proxy.Inject({.method = "Multi", .times = 1000, .exception = "CallQueueTooBigException"});
  EXPECT_TRUE(FailsWith(client->Mutate(table->name, put, kSynced, Briefly()), kUnreachable));
  proxy.Inject({.method = "Multi", .lose_reply = true});
  EXPECT_TRUE(FailsWith(client->Mutate(table->name, put, kSynced, Briefly()), kUnknown));
}

TEST_F(Faults, AConditionalWriteWithoutAGoodReplyIsNeverRepeated) {
  const std::vector<Injection> injections = {
      {.hang_up = true},
      {.lose_reply = true},
      {.edit_reply = [](std::string& message, std::string&) { message.clear(); }},
      {.edit_frame = [](std::string& frame) { frame.pop_back(); }},
  };
  LosePatienceQuickly();
  for (int number = 0; Injection injection : injections) {
    const std::string row = "unknown" + Key(number++);
    injection.method = "Mutate";
    proxy.Inject(injection);
    // A repeat would find the row, and answer false.
    EXPECT_TRUE(FailsWith(PutIfAbsent(row), kUnknown)) << row;
    EXPECT_FALSE(Must(PutIfAbsent(row)));
  }
}

TEST_F(Faults, AConditionalWriteIsRepeatedOnlyIfTheExceptionProvesItWasNotApplied) {
  for (const std::string exception : {"NotServingRegionException", "RegionTooBusyException",
                                      "CallQueueTooBigException", "ServerNotRunningYetException"}) {
    proxy.Inject({.method = "Mutate", .times = 2, .exception = exception});
    EXPECT_TRUE(Must(PutIfAbsent("sure" + exception)));
    EXPECT_TRUE(proxy.InjectionDone());
  }
  for (const std::string exception : {"IOException", "RegionServerAbortedException",
                                      "DamagedWALException", "DoNotRetryIOException"}) {
    proxy.Inject({.method = "Mutate", .exception = exception});
    const Result<bool> written = PutIfAbsent("unsure");
    ASSERT_TRUE(FailsWith(written, kUnknown));
    EXPECT_THAT(written.error().message, testing::EndsWith(" answered " + exception + ": staged"));
  }
  proxy.Inject({.method = "Mutate", .exception = "AccessDeniedException"});
  EXPECT_TRUE(FailsWith(PutIfAbsent("unsure"), ErrorCode::kRefused));
}

TEST_F(Faults, ADamagedFileIsCorruptAndNotUnreachable) {
  proxy.Inject({.method = "Multi", .exception = "io.hfile.CorruptHFileException"});
  EXPECT_TRUE(FailsWith(client->Get(table->name, Key(1), {}, Patiently()), ErrorCode::kCorrupt));
}

TEST_F(Faults, ARepeatedSchemaChangeJoinsTheFirst) {
  proxy.Inject({.method = "CreateTable", .hang_up = true});
  Must(client->admin().CreateTable({.name = {table->name.space, "once"}, .families = {{"f", {}}}},
                                   {}, Patiently()));
  EXPECT_TRUE(proxy.InjectionDone());
}

TEST_F(Faults, ScansOutliveLostReplies) {
  ExpectRightScans({.hang_up = true});
  LosePatienceQuickly();
  ExpectRightScans({.lose_reply = true});
}

TEST_F(Faults, ScansOutliveTheirLease) {
  // To the server, a scanner whose lease has run out is one that it has never heard of.
  ExpectRightScans({.edit_request = Editing<pb::ScanRequest>(
                        [](auto& request) { request.set_scanner_id(~request.scanner_id()); })});
  ExpectRightScans({.edit_request = Editing<pb::ScanRequest>(
                        [](auto& request) { request.set_sequence(request.sequence() + 1); })});
}

TEST_F(Faults, AScanThatFailedCarriesOnWhereItWas) {
  Scanner scanner = client->OpenScanner(table->name, {.to = Key(40), .reply_bytes = 1100});
  Keys keys;
  ASSERT_TRUE(Advance(scanner, keys));
  proxy.Inject({.method = "Scan", .times = 1000, .hang_up = true});
  EXPECT_TRUE(FailsWith(scanner.Next(Briefly()), kUnreachable));
  proxy.Inject({.times = 0});
  EXPECT_EQ(Drain(scanner, keys), KeysBetween(0, 40));
}

TEST_F(Faults, AWrongScanReplyNeverShortensTheResult) {
  const std::vector<std::function<void(pb::ScanReply&)>> edits = {
      [](auto& reply) { reply.Clear(); },
      [](auto& reply) { reply.clear_more_in_region(); },
      [](auto& reply) { reply.set_more_in_scan(false); },
      [](auto& reply) { reply.mutable_partial()->RemoveLast(); },
      [](auto& reply) { reply.set_cell_counts(0, reply.cell_counts(0) + 1); },
      [](auto& reply) { reply.set_cell_counts(0, UINT32_MAX); },
      [](auto& reply) {
        reply.mutable_cell_counts()->RemoveLast();
        reply.mutable_partial()->RemoveLast();
      },
  };
  for (const auto& edit : edits) ExpectRightScans({.edit_reply = Editing(edit)});
}

TEST_F(Faults, AWrongBatchReplyNeverPassesForAbsence) {
  using Outcomes = google::protobuf::RepeatedPtrField<pb::MultiReply::Outcome>;
  const std::vector<std::function<void(Outcomes&)>> edits = {
      [](auto& outcomes) { outcomes.Clear(); },
      [](auto& outcomes) { outcomes.DeleteSubrange(1, 1); },
      [](auto& outcomes) { outcomes[1].set_index(0); },
      [](auto& outcomes) { outcomes[1].set_index(3); },
      [](auto& outcomes) { outcomes[2].clear_result(); },
      [](auto& outcomes) { outcomes[2].mutable_result()->set_cell_count(0); },
      [](auto& outcomes) { outcomes.SwapElements(0, 2); },
  };
  for (const auto& edit : edits) {
    proxy.Inject({.method = "Multi", .edit_reply = Editing<pb::MultiReply>([&](auto& reply) {
                                       edit(*reply.mutable_regions(0)->mutable_outcomes());
                                     })});
    ExpectRightGets();
  }
}

TEST_F(Faults, AReplyCutShortAtAnyByteIsAskedForAgain) {
  std::atomic<bool> cut = true;
  for (std::size_t size = 0; cut; ++size) {
    const auto shorten = [&](std::string& bytes) {
      cut = size < bytes.size();
      if (cut) bytes.resize(size);
    };
    proxy.Inject({.method = "Multi",
                  .edit_reply = [&](std::string&, std::string& cells) { shorten(cells); }});
    ExpectRightGets();
    proxy.Inject({.method = "Multi", .edit_frame = shorten});
    ExpectRightGets();
  }
}

}  // namespace
}  // namespace coldbase::hbase
