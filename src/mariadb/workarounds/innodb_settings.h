// Server bug and unsupported interface: InnoDB's settings, where they would break a tiered table.
//
// Server:    InnoDB syncs its log on request only if innodb_flush_log_at_trx_commit is 1, and
// exports
//            no other way to do so. And if innodb_lock_wait_timeout is 0, a read that skips a
//            locked row leaves an error in the transaction, for which the statement's end rolls it
//            back.
// Versions:  10.11 and 11.8.
// Source:    innobase_flush_logs and end_of_statement in InnoDB's handler/ha_innodb.cc, and
//            lock_rec_enqueue_waiting in its lock/lock0lock.cc.
// Remedy:    Set each of the two variables to 1 for the length of that call.
// Tested by: tests/sql/tiered/test_moves.py
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// Makes all of InnoDB's commits so far durable. `thd` must be the thread's current one.
void SyncInnodbLog(THD* thd);

// The session's innodb_snapshot_isolation.
bool HasSnapshotIsolation(THD* thd);

// It must live around each read that skips locked rows.
class SkippingRead {
 public:
  explicit SkippingRead(THD* thd);
  SkippingRead(const SkippingRead&) = delete;
  SkippingRead& operator=(const SkippingRead&) = delete;
  ~SkippingRead() { timeout_ = before_; }

 private:
  uint& timeout_;
  const uint before_;
};

}  // namespace coldbase::mariadb
