// Unsupported interface: the server's DDL log, ddl_recovery.log.
//
// Server:    It crashes if the first log entry of a partition change cannot be written. It also
//            does not tell a starting engine whether DDL recovery has work to do.
// Versions:  10.11 and 11.8.
// Source:    write_log_drop_frm in sql/sql_partition.cc, and ddl_log_execute_recovery in
//            sql/ddl_log.cc.
// Remedy:    Allocate the file's disk space ahead, and read the types of its entries.
// Tested by: tests/sql/test_full_disk_ddl.py
#pragma once

#include <cstddef>

#include "base/result.h"

namespace coldbase::mariadb {

// The server crashes if the first log entry of a partition change cannot be written. This allocates
// disk space beyond the end of the log, which lets the log grow and changes nothing that it reads.
Status ReserveDdlLog(std::size_t changed_partitions);

// Whether the server's DDL recovery, which runs after the engines have started, has work to do.
Result<bool> DdlLogHasUnfinishedStatement();

}  // namespace coldbase::mariadb
