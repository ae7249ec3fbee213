// Whether an HBase cluster is set up to keep what it has acknowledged, through a crash or a power
// cut. With the default settings of HBase and HDFS it is not.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "hbase/server_settings.h"

namespace coldbase::store {

struct ClusterSafety {
  enum class Verdict : std::uint8_t {
    kSafe,
    kUnknown,  // No server is known to be unsafe, but not all show their settings.
    kUnsafe,
  };

  Verdict verdict = Verdict::kSafe;
  // If unsafe, the settings to change. If unknown, why, and the settings to check by other means.
  std::string detail;
};

ClusterSafety JudgeCluster(std::span<const hbase::ServerSettings> servers);
// For when the settings cannot be read, for that reason.
ClusterSafety UnknownSafety(std::string_view reason);

}  // namespace coldbase::store
