// Unsupported interface: the order in which engines take a consistent snapshot.
//
// Server:    START TRANSACTION WITH CONSISTENT SNAPSHOT asks the engines one after another, in an
//            order that no engine can choose. If InnoDB's snapshot were the newer, it could show a
//            watermark that admits cold rows which this engine's snapshot lacks.
// Versions:  10.11 and 11.8.
// Source:    ha_start_consistent_snapshot in sql/handler.cc.
// Remedy:    Call InnoDB's hook before taking this engine's snapshot. If the server calls that hook
//            afterwards, InnoDB keeps the snapshot that it has.
// Tested by: tests/sql/tiering/test_readers.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

inline void TakeInnodbSnapshot(THD* thd) {
  handlerton* const innodb = ha_resolve_by_legacy_type(thd, DB_TYPE_INNODB);
  if (innodb != nullptr && innodb->start_consistent_snapshot != nullptr)
    CallHook(innodb->start_consistent_snapshot, innodb, thd);
}

}  // namespace coldbase::mariadb
