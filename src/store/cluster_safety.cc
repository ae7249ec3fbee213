#include "store/cluster_safety.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace coldbase::store {
namespace {

struct RequiredSetting {
  std::string_view name;
  std::string_view safe;
  std::string_view built_in;  // What HBase or HDFS uses if no file names the setting.

  std::string Shown() const { return fmt::format("{}={}", name, safe); }
};

constexpr auto kRequiredSettings = std::to_array<RequiredSetting>({
    // Otherwise a flush or a compaction replaces synced files by one that is only in memory. It is
    // a setting of the DataNodes, which HBase shows if its own copy of hdfs-site.xml has it.
    {"dfs.datanode.synconclose", "true", "false"},
    // See hbase/sync_barrier.h. It also covers HBase's own records, such as those of a split.
    {"hbase.wal.hsync", "true", "false"},
    // After a master's failover, two splits of one log at once can overwrite each other's files.
    {"hbase.regionserver.wal.max.splitters", "1", "2"},
    // Otherwise HBase accepts a file system that ignores syncs.
    {"hbase.unsafe.stream.capability.enforce", "true", "true"},
    {"hbase.regionserver.hlog.enabled", "true", "true"},
    // Otherwise recovery passes over a log that it cannot read, with the writes in it.
    {"hbase.hlog.split.skip.errors", "false", "false"},
    {"hbase.hregion.edits.replay.skip.errors", "false", "false"},
});

std::string SettingOr(const hbase::Attributes& settings, std::string_view name,
                      std::string_view otherwise) {
  const auto found = settings.find(std::string(name));
  return found == settings.end() ? std::string(otherwise) : Lower(Trim(found->second));
}

// Hadoop's local file system has no fsync.
bool IsOnLocalDisk(const hbase::Attributes& settings, std::string_view directory_setting) {
  const std::string directory = SettingOr(settings, directory_setting, "");
  if (!directory.starts_with('/')) return directory.starts_with("file:");
  return SettingOr(settings, "fs.defaultFS", "file:").starts_with("file:");
}

std::vector<std::string> ChangesNeeded(const hbase::Attributes& settings) {
  std::vector<std::string> changes;
  for (const char* directory : {"hbase.rootdir", "hbase.wal.dir"}) {
    if (IsOnLocalDisk(settings, directory))
      changes.push_back(fmt::format("{}=hdfs://...", directory));
  }
  for (const RequiredSetting& required : kRequiredSettings) {
    if (SettingOr(settings, required.name, required.built_in) != required.safe) {
      changes.push_back(required.Shown());
    }
  }
  return changes;
}

}  // namespace

ClusterSafety UnknownSafety(std::string_view reason) {
  std::vector<std::string> to_check;
  for (const RequiredSetting& required : kRequiredSettings) {
    if (required.built_in != required.safe) to_check.push_back(required.Shown());
  }
  return {
      ClusterSafety::Verdict::kUnknown,
      fmt::format("HBase's settings cannot be read ({}); make sure that it runs on HDFS, with {}",
                  reason, Join(to_check, ", "))};
}

ClusterSafety JudgeCluster(std::span<const hbase::ServerSettings> servers) {
  // One unsafe server is enough, since regions move. Its list is likely that of the others too.
  for (const hbase::ServerSettings& server : servers) {
    if (!server.settings) continue;
    const std::vector<std::string> changes = ChangesNeeded(*server.settings);
    if (changes.empty()) continue;
    return {ClusterSafety::Verdict::kUnsafe,
            fmt::format("HBase at {} needs {}", server.server.ToString(), Join(changes, ", "))};
  }
  const auto unreadable = std::ranges::find_if(
      servers, [](const hbase::ServerSettings& server) { return !server.settings; });
  if (unreadable == servers.end()) return {};
  return UnknownSafety(
      fmt::format("{}: {}", unreadable->server.ToString(), unreadable->settings.error().message));
}

}  // namespace coldbase::store
