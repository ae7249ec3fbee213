#include "mariadb/workarounds/ddl_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/durable_file.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {
namespace {

// The server reuses the log's entries, so this many serve all the statements that run at one time.
constexpr std::size_t kSpareLogEntries = 64;
constexpr std::size_t kLogEntriesPerPartition = 4;

std::filesystem::path DdlLogPath() {
  return (std::filesystem::path(mysql_real_data_home) / opt_ddl_recovery_file)
      .replace_extension(".log");
}

}  // namespace

Status ReserveDdlLog(std::size_t changed_partitions) {
  const std::filesystem::path log = DdlLogPath();
  const std::size_t entries = kSpareLogEntries + (kLogEntriesPerPartition * changed_partitions);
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

// The first block is the header. An entry starts with its type, and a statement that is under way
// has one entry of the type "execute".
Result<bool> DdlLogHasUnfinishedStatement() {
  CB_ASSIGN(const auto log, ReadWholeFile(DdlLogPath()));
  for (std::size_t entry = IO_SIZE; log && entry < log->size(); entry += IO_SIZE) {
    if ((*log)[entry] == DDL_LOG_EXECUTE_CODE) return true;
  }
  return false;
}

}  // namespace coldbase::mariadb
