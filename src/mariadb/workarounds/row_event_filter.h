// Unsupported interface: having a replica pass over the row events of one table.
//
// Server:    It applies a row event to every table in the event's table map, and first compares the
//            table's columns with the event's. But it passes over a table that has a parent, which
//            it takes for the child of a MERGE table.
// Versions:  10.11 and 11.8.
// Source:    Rows_log_event::do_apply_event in sql/log_event_server.cc.
// Remedy:    Make the table its own parent.
// Tested by: tests/sql/sharing/test_replica.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// The table's entry in the list of the row events that the thread is applying. Null if it has none.
inline TABLE_LIST* FindRowEventTarget(const THD& thd, const TABLE& table) {
  if (!thd.slave_thread || thd.rgi_slave == nullptr) return nullptr;
  for (TABLE_LIST* target = thd.rgi_slave->tables_to_lock; target != nullptr;
       target = target->next_global) {
    if (target->table == &table) return target;
  }
  return nullptr;
}

inline void SkipRowEventsOf(TABLE_LIST& target) { target.parent_l = &target; }

}  // namespace coldbase::mariadb
