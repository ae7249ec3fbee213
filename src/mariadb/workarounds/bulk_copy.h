// Server bug: a copying ALTER names the wrong value when a new unique key has a duplicate.
//
// Server:    After HA_EXTRA_BEGIN_COPY, InnoDB sorts the rows and builds the indexes at the end. If
//            it then finds a duplicate, the server's message shows the last row that was copied. A
//            plain table gets a new key in place, but a tiered one is copied.
// Versions:  10.11 and 11.8.
// Source:    ha_innobase::extra in InnoDB's handler/ha_innodb.cc, and copy_data_between_tables in
//            sql/sql_table.cc.
// Remedy:    Keep that hint from InnoDB if the statement adds a unique key. InnoDB then inserts the
//            rows one by one.
// Tested by: tests/sql/tiered/test_alter_in_place.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

inline bool BulkCopyMayMisnameDuplicate(const THD& thd) {
  for (const Key& key : thd.lex->alter_info.key_list) {
    if (key.type == Key::PRIMARY || key.type == Key::UNIQUE) return true;
  }
  return false;
}

}  // namespace coldbase::mariadb
