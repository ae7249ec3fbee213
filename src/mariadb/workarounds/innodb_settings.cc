#include "mariadb/workarounds/innodb_settings.h"

#include <algorithm>
#include <utility>

#include "mariadb/workarounds/innodb_hooks.h"

namespace coldbase::mariadb {
namespace {

template <typename Value>
Value& StorageOf(const sys_var& variable, THD* thd, enum_var_type scope) {
  return *reinterpret_cast<Value*>(
      const_cast<uchar*>(variable.value_ptr(thd, scope, &null_clex_str)));
}

uint& LockWaitTimeoutOf(THD* thd) {
  static const sys_var& variable = *find_sys_var(thd, "innodb_lock_wait_timeout");
  return StorageOf<uint>(variable, thd, OPT_SESSION);
}

}  // namespace

// The mutex keeps SET GLOBAL out.
void SyncInnodbLog(THD* thd) {
  static const sys_var& variable = *find_sys_var(thd, "innodb_flush_log_at_trx_commit");
  mysql_mutex_lock(&LOCK_global_system_variables);
  auto& setting = StorageOf<ulong>(variable, thd, OPT_GLOBAL);
  const ulong before = std::exchange(setting, 1);
  if (before != 1) Innodb()->flush_logs(Innodb());
  setting = before;
  mysql_mutex_unlock(&LOCK_global_system_variables);
  if (before == 1) Innodb()->flush_logs(Innodb());
}

bool HasSnapshotIsolation(THD* thd) {
  static const sys_var* const variable = find_sys_var(thd, "innodb_snapshot_isolation", 0, true);
  return variable != nullptr && StorageOf<my_bool>(*variable, thd, OPT_SESSION) != 0;
}

SkippingRead::SkippingRead(THD* thd) : timeout_(LockWaitTimeoutOf(thd)), before_(timeout_) {
  timeout_ = std::max(before_, 1U);
}

}  // namespace coldbase::mariadb
