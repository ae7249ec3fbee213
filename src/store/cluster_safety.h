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
  // For kUnsafe, the settings to change. For kUnknown, the reason and the settings to check by
  // hand.
  std::string detail;
};

ClusterSafety AssessClusterSafety(std::span<const hbase::ServerSettings> servers);
// Returns the verdict for a cluster whose settings cannot be read. `reason` says why.
ClusterSafety UnknownSafety(std::string_view reason);

}  // namespace coldbase::store
