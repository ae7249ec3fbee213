// URIs and the region cache, which need no server.
#include <gmock/gmock.h>

#include "hbase/region_cache.h"
#include "hbase/uri.h"
#include "support/result_matchers.h"

namespace coldbase::hbase {
namespace {

using testing::ElementsAre;

TEST(Uri, ReadsHostsPortsAndTheFolder) {
  const Uri zookeeper = Must(ParseUri("hbase+zk://a.example:1,b,[::1]:3,[::2]/x/y/"));
  EXPECT_EQ(zookeeper.bootstrap, Uri::Bootstrap::kZooKeeper);
  EXPECT_THAT(zookeeper.hosts, ElementsAre(Endpoint{"a.example", 1}, Endpoint{"b", 2181},
                                           Endpoint{"::1", 3}, Endpoint{"::2", 2181}));
  EXPECT_EQ(zookeeper.root_node, "/x/y");
  EXPECT_EQ(zookeeper.hosts[2].ToString(), "[::1]:3");
  EXPECT_EQ(Must(ParseUri("hbase+zk://a")).root_node, "/hbase");

  const Uri rpc = Must(ParseUri("hbase+rpc://a/"));
  EXPECT_EQ(rpc.bootstrap, Uri::Bootstrap::kRpc);
  EXPECT_THAT(rpc.hosts, ElementsAre(Endpoint{"a", 16000}));
}

TEST(Uri, RefusesMistakesWithoutRepeatingThem) {
  for (const char* const text :
       {"", "a:2181", "http://a", "hbase+zk://", "hbase+zk://a,", "hbase+zk://a:", "hbase+zk://a:0",
        "hbase+zk://a:65536", "hbase+zk://a:1x", "hbase+zk://::1", "hbase+zk://a b",
        "hbase+zk://a//x", "hbase+zk://a/x?y=1", "hbase+rpc://a/hbase",
        "hbase+rpc://me:secret@a"}) {
    const Result<Uri> uri = ParseUri(text);
    ASSERT_TRUE(FailsWith(uri, ErrorCode::kInvalidArgument)) << text;
    EXPECT_THAT(uri.error().message, testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(Uri, ReadsHowTheClusterIsSecured) {
  const Security plain = Must(ParseUri("hbase+zk://a")).security;
  EXPECT_TRUE(plain.server_principal.empty() && !plain.tls && !plain.zookeeper_tls);

  const std::string odd = "/a b&c=d%e?f#\xC3\xA9";
  const Uri uri =
      Must(ParseUri("hbase+zk://a?server_principal=hbase/_HOST@R&tls_cert=/me.pem&keytab=" +
                    PercentEncoded(odd)));
  EXPECT_THAT(uri.hosts, ElementsAre(Endpoint{"a", 2181}));
  EXPECT_EQ(uri.root_node, "/hbase");
  EXPECT_EQ(uri.security.master_principal, "hbase/_HOST@R");
  EXPECT_EQ(uri.security.identity.keytab, odd);
  EXPECT_EQ(uri.security.protection, Protection::kPrivacy);
  EXPECT_TRUE(uri.security.tls && !uri.security.zookeeper_tls);
  EXPECT_EQ(uri.security.tls_files.key, "/me.pem");

  const Security other = Must(ParseSecurity("tls=off&zookeeper_tls=on&tls_ca=/ca.pem"));
  EXPECT_TRUE(!other.tls && other.zookeeper_tls);
}

TEST(Uri, RefusesParametersThatAreWrongOrWouldDoNothing) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "unknown"},
      {"password=secret", "unknown"},
      {"secret", "unknown"},
      {"tls=on&", "unknown"},
      {"tls", "tls needs a value"},
      {"tls=", "tls needs a value"},
      {"tls=on&tls=on", "twice"},
      {"tls=secret", "on or off"},
      {"tls_ca=secret", "starting with /"},
      {"tls_ca=/secret%2", "stray %"},
      {"tls_ca=/secret%2z", "stray %"},
      {"tls_ca=/secret%00", "control character"},
      {"tls=off&tls_ca=/secret", "needs tls=on"},
      {"tls=on&tls_key=/secret", "needs tls_cert"},
      {"keytab=/secret", "needs server_principal"},
      {"protection=privacy", "needs server_principal"},
      {"server_principal=h&protection=secret", "takes authentication"},
      {"server_principal=h&principal=secret", "needs keytab"},
      {"server_principal=h&keytab=/secret&ticket_cache=/secret", "keep one"},
      {"zookeeper_tls=on", "uses no ZooKeeper"},
      {"zookeeper_principal=secret", "uses no ZooKeeper"}};
  for (const auto& [query, complaint] : cases) {
    const Result<Uri> uri = ParseUri("hbase+rpc://a?" + query);
    ASSERT_TRUE(FailsWith(uri, ErrorCode::kInvalidArgument)) << query;
    EXPECT_THAT(uri.error().message, testing::HasSubstr(complaint)) << query;
    EXPECT_THAT(uri.error().message, testing::Not(testing::HasSubstr("secret")));
  }
}

struct Cache : testing::Test {
  RegionPtr Add(const char* start_key, const char* end_key) {
    auto region = std::make_shared<const Region>(
        Region{.table = table, .start_key = start_key, .end_key = end_key});
    cache.Insert(region);
    return region;
  }
  RegionPtr At(const char* key) const { return cache.Find(table, key, Side::kAt); }
  RegionPtr Before(const char* key) const { return cache.Find(table, key, Side::kBefore); }

  const TableName table{"n", "t"};
  RegionCache cache;
};

TEST_F(Cache, FindsRegionsOnEitherSideOfABoundaryAndNoneInAGap) {
  const RegionPtr first = Add("", "c");
  const RegionPtr second = Add("c", "f");
  EXPECT_EQ(Before(""), nullptr);
  const RegionPtr last = Add("p", "");
  EXPECT_THAT((std::array{At(""), At("c"), At("f"), At("\xFF")}),
              ElementsAre(first, second, nullptr, last));
  EXPECT_THAT((std::array{Before("c"), Before("f"), Before("p"), Before("")}),
              ElementsAre(first, second, nullptr, last));
  EXPECT_EQ(cache.Find({"n", "other"}, "c", Side::kAt), nullptr);
}

TEST_F(Cache, ANewRegionEvictsThoseThatItOverlapsAndSurvivesAStaleReport) {
  Add("", "c");
  const RegionPtr stale = Add("c", "f");
  const RegionPtr neighbour = Add("f", "");
  const RegionPtr moved = Add("c", "f");
  cache.Erase(stale);
  EXPECT_EQ(At("c"), moved);

  const RegionPtr merged = Add("b", "f");
  EXPECT_THAT((std::array{At("a"), At("b"), At("d"), At("f")}),
              ElementsAre(nullptr, merged, merged, neighbour));
}

}  // namespace
}  // namespace coldbase::hbase
