#include "store/cluster_safety.h"

#include <gmock/gmock.h>

#include <vector>

namespace coldbase::store {
namespace {

using Verdict = ClusterSafety::Verdict;

hbase::ServerSettings SafeServerBut(hbase::Attributes changes) {
  changes.merge(hbase::Attributes{{"hbase.rootdir", "hdfs://name/hbase"},
                                  {"dfs.datanode.synconclose", " TRUE "},
                                  {"hbase.wal.hsync", "true"},
                                  {"hbase.regionserver.wal.max.splitters", "1"}});
  return {{"one", 16020}, changes};
}

TEST(AssessClusterSafety, EachUnsafeSettingIsNamedAlone) {
  EXPECT_EQ(AssessClusterSafety(std::vector{SafeServerBut({})}).verdict, Verdict::kSafe);
  const hbase::Attributes unsafe = {{"hbase.rootdir", "file:///var/hbase"},
                                    {"hbase.wal.dir", "/var/wal"},
                                    {"dfs.datanode.synconclose", "false"},
                                    {"hbase.wal.hsync", "yes"},
                                    {"hbase.regionserver.wal.max.splitters", "2"},
                                    {"hbase.unsafe.stream.capability.enforce", "false"},
                                    {"hbase.regionserver.hlog.enabled", "false"},
                                    {"hbase.hlog.split.skip.errors", "true"},
                                    {"hbase.hregion.edits.replay.skip.errors", "true"}};
  for (const auto& [name, value] : unsafe) {
    const ClusterSafety safety = AssessClusterSafety(std::vector{SafeServerBut({{name, value}})});
    EXPECT_EQ(safety.verdict, Verdict::kUnsafe) << name;
    EXPECT_THAT(safety.detail,
                testing::MatchesRegex("HBase at one:16020 needs " + name + "=[^,]*"));
  }
}

TEST(AssessClusterSafety, ADirectoryWithoutASchemeIsOnTheDefaultFileSystem) {
  const auto server = SafeServerBut({{"hbase.rootdir", "/hbase"}, {"fs.defaultFS", "hdfs://name"}});
  EXPECT_EQ(AssessClusterSafety(std::vector{server}).verdict, Verdict::kSafe);
}

TEST(AssessClusterSafety, AServerThatHidesItsSettingsDoesNotCoverForAnUnsafeOne) {
  const hbase::ServerSettings hidden{{"two", 16020}, Fail(ErrorCode::kRefused, "HTTP status 401")};
  const hbase::ServerSettings stock{{"three", 16020}, hbase::Attributes()};
  EXPECT_EQ(AssessClusterSafety(std::vector{SafeServerBut({}), hidden}).verdict, Verdict::kUnknown);
  EXPECT_EQ(AssessClusterSafety(std::vector{hidden, SafeServerBut({}), stock}).detail,
            "HBase at three:16020 needs dfs.datanode.synconclose=true, hbase.wal.hsync=true, "
            "hbase.regionserver.wal.max.splitters=1");
}

}  // namespace
}  // namespace coldbase::store
