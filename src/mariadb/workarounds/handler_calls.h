// Server bugs in how MariaDB calls a handler.
//
// Versions:  10.11 and 11.8, for every entry in this file.
#pragma once

#include <string>

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Server:    When a statement has opened only some partitions, the clone of a partitioned table
//            passes each partition's clone the path of another partition.
// Source:    ha_partition::open in sql/ha_partition.cc skips a closed partition, but not its name.
// Remedy:    Clone by the path with which the original was opened.
// Tested by: tests/sql/test_named_partitions.py
inline handler* CloneByOwnPath(handler& original, const std::string& path, MEM_ROOT* memory) {
  return original.handler::clone(path.c_str(), memory);
}

// Server:    It asks the engine whether keys are ordered before it has read the table's options,
//            which decide that for a mapped table. It would then skip a sort that is needed.
// Source:    TABLE_SHARE::init_from_binary_frm_image in sql/table.cc.
// Remedy:    Take the answer back when the table is opened.
// Tested by: tests/sql/cells/test_mapped_keys.py
inline void ForgetKeyOrder(TABLE& table) {
  for (Field** field = table.field; *field != nullptr; ++field) {
    (*field)->part_of_sortkey.clear_all();
    (*field)->part_of_key.clear_all();
  }
}

// Server:    A descending read of several ranges starts an open-ended range with index_last. If
//            that finds no row, the server takes the table for empty and skips the other ranges,
//            although it has just told the engine to look only inside the first.
// Source:    QUICK_SELECT_DESC::get_next in sql/opt_range.cc.
// Remedy:    Look again. The limit holds for one search only.
// Tested by: tests/sql/test_side_by_side.py
template <typename Search>
auto FindLastRowOfTable(bool limited_to_range, Search search) {
  auto found = search();
  return found && !*found && limited_to_range ? search() : found;
}

// Server:    It forgets a KILL or an expired max_statement_time when a statement succeeds in spite
//            of it, and a stored program then runs on. A lookup such as that for MIN(), and INSERT
//            ... VALUES, make no check of their own.
// Source:    mysql_execute_command in sql/sql_parse.cc calls reset_kill_query.
// Remedy:    Fail each read and insert once the statement has been told to stop.
// Tested by: tests/sql/test_kill.py
//
// The server also sets `killed` for LIMIT ROWS EXAMINED and for bad data. It reports those itself,
// and they have no error number here.
inline bool IsKilled(THD& thd) { return thd.killed != NOT_KILLED && thd.killed_errno() != 0; }

// Server:    After a failed copy, ALTER TABLE commits the rows that it has copied, and only then
//            drops the copy. That commit would send them all to the store.
// Source:    copy_data_between_tables in sql/sql_table.cc.
// Remedy:    Roll the statement back when this returns true.
// Tested by: tests/sql/test_move.py
inline bool AbandonsAlterCopy(const THD* thd, ha_extra_function hint) {
  return hint == HA_EXTRA_ABORT_COPY && thd->lex->sql_command == SQLCOM_ALTER_TABLE;
}

// Server:    After a crash in an instant ALTER that also moves the table to another database,
//            recovery finishes the ALTER on whatever table has the old name in the new database.
// Source:    ddl_log_execute_action in sql/ddl_log.cc.
// Remedy:    Never make such an ALTER instant.
// Tested by: tests/sql/test_partition_crash.py
inline bool ChangesDatabase(const TABLE& table, const TABLE& altered) {
  return std::string_view(table.s->db.str) != altered.s->db.str;
}

// Server:    A join that uses batched key access takes any error of the engine for the end of the
//            rows, and succeeds without the rest.
// Source:    JOIN_TAB_SCAN_MRR::next in sql/sql_join_cache.cc.
// Remedy:    Raise the error in the session, which fails the statement. A statement that changes
//            rows might go on for a while, so offer batched key access only to a SELECT.
// Tested by: tests/sql/test_damage.py
inline bool MayUseBatchedKeyAccess(const THD& thd) { return thd.lex->sql_command == SQLCOM_SELECT; }
inline int RaiseBatchedKeyAccessError(handler& table, int error) {
  if (error != 0 && error != HA_ERR_END_OF_FILE) table.print_error(error, 0);
  return error;
}

}  // namespace coldbase::mariadb
