#include "mariadb/disk_space.h"

#include <algorithm>
#include <filesystem>

#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "mariadb/variables.h"
#include "mariadb/workarounds/ddl_log.h"
#include "store/sqlite_reserve.h"

namespace coldbase::mariadb {
namespace {

// A generous size for one partition in a DDL intent record. The record lists a partition up to
// three times, and the table's new definition in it names the partition twice more.
constexpr std::size_t kIntentBytesPerPartition = 512;

Status ReserveIntentLog(std::size_t bytes) {
  return ReserveFileSpace(std::filesystem::path(mysql_real_data_home) / "coldbase.state", bytes);
}

struct PartitionCounts {
  std::size_t all = 1;
  // The partitions that a statement such as REORGANIZE PARTITION adds, drops or rewrites.
  std::size_t changed = 0;
};

PartitionCounts CountPartitions(const TABLE& table) {
  PartitionCounts counts;
  if (table.part_info == nullptr) return counts;
  partition_info& scheme = *table.part_info;
  const std::size_t each = std::max(scheme.num_subparts, 1U);
  counts.all = each * scheme.partitions.elements;
  counts.changed = each * scheme.temp_partitions.elements;
  for (const partition_element& partition : scheme.partitions) {
    if (partition.part_state != PART_NORMAL) counts.changed += each;
  }
  return counts;
}

}  // namespace

void ReserveDiskSpace(const Engine& engine) {
  constexpr std::size_t kUsualIntentBytes = std::size_t{60} << 10;
  const Status reserved = CatchExceptions([&]() -> Status {
    CB_TRY(ReserveIntentLog(kUsualIntentBytes));
    CB_TRY(ReserveDdlLog(16));
    return CheckRoomForRows(engine);
  });
  if (!reserved) Log(LogLevel::kWarning, reserved.error().message);
}

Status ReserveDiskSpaceFor(const TABLE& table) {
  const PartitionCounts partitions = CountPartitions(table);
  CB_TRY(ReserveDdlLog(partitions.changed));
  return ReserveIntentLog(partitions.all * kIntentBytesPerPartition);
}

Status CheckRoomForRows(const Engine& engine) {
  return engine.embedded ? store::FillReserve(StoreLocation().embedded_file) : Status();
}

}  // namespace coldbase::mariadb
