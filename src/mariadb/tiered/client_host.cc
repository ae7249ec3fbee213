#include "mariadb/tiered/client_host.h"

#include <thread>

#include "mariadb/session.h"
#include "mariadb/tiered/tiering.h"
#include "mariadb/workarounds/handler_calls.h"
#include "mariadb/workarounds/innodb_settings.h"
#include "mariadb/workarounds/parallel_replication.h"

namespace coldbase::mariadb {

bool WaitOutOutage(THD* thd, const Error& error) {
  if (!thd->slave_thread || error.code != ErrorCode::kUnreachable) return false;
  const char* const state = std::exchange(thd->proc_info, "Waiting for HBase");
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  thd->proc_info = state;
  return !IsKilled(*thd) && !ReplicationIsStopping(thd);
}

void ClientHost::EndStatement() {
  if (locks_ != nullptr) std::exchange(locks_, nullptr)->NoteTransaction(TransactionStart());
}

Failure ClientHost::FailInInnodb(int error) {
  innodb_error_ = error;
  return InnodbFailure(error);
}

Result<table::SideTable*> ClientHost::side() {
  if (!side_) {
    CB_ASSIGN(auto hidden, engine_.tiering->sessions().OpenSideTable());
    side_.emplace(std::move(hidden), innodb_error_);
  }
  return &*side_;
}

table::TransactionLocks& ClientHost::locks() {
  if (locks_ == nullptr) {
    auto& locks = Session::Of(engine_, table_.in_use).cold_locks();
    if (!locks) locks.emplace(engine_.tiering->tiers().locks());
    locks->NoteTransaction(TransactionStart());
    locks_ = &*locks;
  }
  return *locks_;
}

// The server names a transaction after the statement in which the first engine joined it.
std::uint64_t ClientHost::TransactionStart() {
  XID& name = table_.in_use->transaction->implicit_xid;
  return name.is_null() ? 0 : name.quick_get_my_xid();
}

bool ClientHost::KeepsSnapshot() {
  THD& thd = *table_.in_use;
  return thd.tx_isolation == ISO_REPEATABLE_READ && !thd.slave_thread &&
         (thd.in_multi_stmt_transaction_mode() || thd.in_sub_stmt != 0);
}

bool ClientHost::DetectsWriteConflicts() {
  return KeepsSnapshot() && HasSnapshotIsolation(table_.in_use);
}

}  // namespace coldbase::mariadb
