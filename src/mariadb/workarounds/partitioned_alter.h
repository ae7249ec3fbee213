// Server bug: crash recovery finishes the ALTER of a partitioned table only in part.
//
// Server:    Recovery renames the new .frm file, but asks the wrong handler to rename the copy, or
//            gives up at the first partition that had already moved. The copy's partitions and its
//            .par file keep their work name, and those partitions of the original that had reached
//            the backup name stay for ever.
// Versions:  10.11 and 11.8.
// Source:    DDL_LOG_ALTER_TABLE_ACTION in ddl_log_execute_action, sql/ddl_log.cc. The work names
//            are made in sql/sql_alter.cc and in mysql_alter_table, sql/sql_table.cc.
// Remedy:    Move the .par file. After an ALTER TABLE ... ENGINE, also call the other engine to
//            rename or drop its partitions. This engine's own partitions need no repair, since the
//            intent log knows them by id.
// Tested by: tests/sql/test_ddl_recovery.py
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "mariadb/server.h"
#include "mariadb/workarounds/definition_files.h"

namespace coldbase::mariadb {

// What the repair needs to know from before the crash. It is stored in the statement's intent.
struct AlterRecord {
  std::string copy_file;    // The name of the copy's files, in the new name's database.
  std::string backup_file;  // The name that the original steps aside to, in its own database.
  // These two are set if the original is a partitioned table of another engine.
  std::string other_engine;
  std::vector<std::string> other_partitions;

  static auto Fields(auto& self) {
    return std::tie(self.copy_file, self.backup_file, self.other_engine, self.other_partitions);
  }
};

// For the session's ALTER of the table that has these files.
AlterRecord RecordAlter(const THD& thd, const TableFiles& original);

// Call this after the server's DDL recovery, if the new .frm file is at `new_path`. The paths have
// no extension, and are equal unless the table was renamed. It may be repeated.
Status FinishPartitionedAlter(const AlterRecord& record, const std::string& old_path,
                              const std::string& new_path);

}  // namespace coldbase::mariadb
