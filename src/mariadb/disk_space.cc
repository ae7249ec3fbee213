#include "mariadb/disk_space.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/durable_file.h"
#include "base/guard.h"
#include "base/log.h"
#include "mariadb/engine.h"
#include "mariadb/variables.h"
#include "store/sqlite_reserve.h"

namespace coldbase::mariadb {
namespace {

// MariaDB reuses the entries of its DDL log, so this many serve all statements that run at a time.
constexpr std::size_t kSpareLogEntries = 64;
constexpr std::size_t kLogEntriesPerPartition = 4;
// The old partition is renamed and dropped, and the new one is renamed.
constexpr std::size_t kNameChangesPerPartition = 3;
// A queued change, apart from the user's names in it.
constexpr std::size_t kNameChangeBytes = 128;

// MariaDB crashes if the first entry of a partition change cannot be written. Blocks that are
// allocated beyond the end of the log let it grow, and change nothing that the server can see.
Status ReserveDdlLog(std::size_t partitions) {
  const std::filesystem::path log =
      (std::filesystem::path(mysql_real_data_home) / opt_ddl_recovery_file)
          .replace_extension(".log");
  const std::size_t entries = kSpareLogEntries + (kLogEntriesPerPartition * partitions);
  const int descriptor = open(log.c_str(), O_WRONLY | O_CLOEXEC);
  const bool failed = descriptor < 0 || fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0,
                                                  static_cast<off_t>(entries * IO_SIZE)) != 0;
  const int error = failed ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // Some file systems cannot allocate ahead, which is no reason to refuse all DDL.
  if (error != ENOSPC && error != EDQUOT) return {};
  return Fail(ErrorCode::kRefused,
              fmt::format("cannot reserve space for {}: {}; free some disk space", log.string(),
                          std::generic_category().message(error)));
}

Status ReserveNameQueue(std::size_t bytes) {
  return ReserveFileSpace(std::filesystem::path(mysql_real_data_home) / "coldbase.state", bytes);
}

struct PartitionCounts {
  std::size_t all = 1;
  std::size_t changed = 0;  // By a statement that leaves the others in place.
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

void ReserveDiskSpace() {
  constexpr std::size_t kUsualQueueBytes = std::size_t{60} << 10;
  const Status reserved = Guarded([]() -> Status {
    CB_TRY(ReserveNameQueue(kUsualQueueBytes));
    CB_TRY(ReserveDdlLog(16));
    return CheckRoomForRows();
  });
  if (!reserved) Log(LogLevel::kWarning, reserved.error().message);
}

Status ReserveDiskSpaceFor(const TABLE& table) {
  const PartitionCounts partitions = CountPartitions(table);
  CB_TRY(ReserveDdlLog(partitions.changed));
  const std::size_t change_bytes =
      kNameChangeBytes + (2 * (table.s->normalized_path.length + NAME_CHAR_LEN));
  return ReserveNameQueue((partitions.changed != 0 ? partitions.changed : partitions.all) *
                          kNameChangesPerPartition * change_bytes);
}

Status CheckRoomForRows() {
  return TheEngine().embedded ? store::FillReserve(StoreLocation().embedded_file) : Status();
}

}  // namespace coldbase::mariadb
