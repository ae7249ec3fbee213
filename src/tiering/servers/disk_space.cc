#include "tiering/servers/disk_space.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"
#include "sql_client/schema.h"
#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kReserveName = "coldbase_reserve";
// InnoDB grows a file by pages of 16 KB up to 1 MB, and then to 2 MB.
constexpr int kIndexesForDatabase = 62;
constexpr int kIndexesForTable = 20;

// The servers have no single error for a full disk. Most wrap the system's error 28 or the storage
// engine's 135 in an error of the statement.
constexpr std::array kOutOfSpaceSigns{
    "No space left on device",
    "Disk quota exceeded",
    "errno: 28 ",
    "Errcode: 28 ",
    "errno: 135 ",
    "error 135 ",
    "disk is full",
    "free some disk space",  // The engine's own errors.
    "(error 1021)",          // ER_DISK_FULL
    "(error 1114)",          // ER_RECORD_FILE_FULL
    "(error 1565)",          // ER_DDL_LOG_ERROR
};

}  // namespace

DiskReserve DiskReserve::ForDatabase(Servers& servers, const std::string& database) {
  return {servers, {database, std::string(kReserveName)}, kIndexesForDatabase};
}

DiskReserve DiskReserve::ForTable(Servers& servers, const sql::TableName& table) {
  return {servers,
          {table.database, fmt::format("{}_{:016x}", kReserveName, HashName(table.table))},
          kIndexesForTable};
}

Status DiskReserve::Hold() {
  CB_ASSIGN(sql::Connection* const helper, servers_.Helper(name_.database));
  CB_ASSIGN(const bool held, sql::Exists(*helper, name_));
  if (held) return {};
  std::string columns = "id INT PRIMARY KEY";
  for (int i = 0; i < indexes_; ++i) columns += fmt::format(", c{0} INT, KEY (c{0})", i);
  const Status made = helper->Run(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} ({}) ENGINE=InnoDB COMMENT 'coldbase: holds disk space'",
      name_.Quoted(), columns));
  return made ? made : WithContext("cannot reserve disk space", made.error());
}

Result<bool> DiskReserve::Release() {
  CB_ASSIGN(sql::Connection* const helper, servers_.Helper(name_.database));
  CB_ASSIGN(const bool held, sql::Exists(*helper, name_));
  if (!held) return false;
  const std::string drop = "DROP TABLE IF EXISTS " + name_.Quoted();
  Status dropped = helper->Run(drop);
  // DROP TABLE first writes to MariaDB's DDL log, which has to grow if no DDL has run since the
  // server started. DISCARD TABLESPACE deletes the file without that log.
  if (IsOutOfSpace(dropped)) {
    CB_TRY(helper->Run(fmt::format("ALTER TABLE {} DISCARD TABLESPACE", name_.Quoted())));
    dropped = helper->Run(drop);
  }
  if (!dropped) return WithContext("cannot release reserved disk space", dropped.error());
  return true;
}

Status DiskReserve::Probe() {
  CB_TRY(Hold());
  CB_TRY(Release());
  return {};
}

// The probe itself cannot hang on the binary log: on a full disk, CREATE TABLE fails before the
// statement is logged.
Status CheckSpaceForBinaryLog(Servers& servers, const sql::TableName& table) {
  if (!servers.execute()) return {};
  CB_ASSIGN(const bool logs, servers.hot().Number("SELECT @@log_bin"));
  return logs ? DiskReserve::ForTable(servers, table).Probe() : Status();
}

bool IsDiskReserve(const sql::TableName& name) { return name.table.starts_with(kReserveName); }

bool IsOutOfSpace(const Status& status) {
  return !status && std::ranges::any_of(kOutOfSpaceSigns, [&](const char* sign) {
    return Contains(status.error().message, sign);
  });
}

Error ExplainOutOfSpace(Error error) {
  if (IsOutOfSpace(Fail(error))) {
    error.message +=
        "; the server is out of disk space. No row is lost: free some megabytes there, as with "
        "PURGE BINARY LOGS, and run again";
  }
  return error;
}

}  // namespace coldbase::tiering
