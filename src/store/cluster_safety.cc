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
    // Without this, a flush or a compaction replaces synced files with a file that is only in
    // memory. It is a DataNode setting, so HBase shows it only if its own copy of hdfs-site.xml has
    // it.
    {"dfs.datanode.synconclose", "true", "false"},
    // hbase/sync_barrier.h explains why this is needed. It also makes HBase sync its own records,
    // such as those of a region split.
    {"hbase.wal.hsync", "true", "false"},
    // After a master failover, two workers that split the same write-ahead log at once can
    // overwrite each other's files.
    {"hbase.regionserver.wal.max.splitters", "1", "2"},
    // Otherwise HBase accepts a file system that ignores syncs.
    {"hbase.unsafe.stream.capability.enforce", "true", "true"},
    {"hbase.regionserver.hlog.enabled", "true", "true"},
    // If these are true, recovery skips a log that it cannot read, and the writes in that log are
    // lost.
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

ClusterSafety AssessClusterSafety(std::span<const hbase::ServerSettings> servers) {
  // Regions move between servers, so one unsafe server makes the cluster unsafe. Report only the
  // first, since the others probably need the same changes.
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
