#include "mariadb/workarounds/parallel_replication.h"

#include <mutex>
#include <set>

// The server exports this for engines, and declares it in no header.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int thd_rpl_deadlock_check(THD* thd, THD* other_thd);

namespace coldbase::mariadb {
namespace {

// The row locks of an XA transaction can outlive its thread, so a lock's holder is used as a THD
// only while it is in this set.
std::mutex appliers_mutex;
std::set<void*> appliers;

}  // namespace

void ReportWaits(THD* thd, db::LockWait& wait) {
  if (!thd->slave_thread) return;
  wait.client = thd;
  wait.waits_for = [thd](void* holder) {
    const std::scoped_lock lock(appliers_mutex);
    return appliers.contains(holder) && thd_rpl_deadlock_check(thd, static_cast<THD*>(holder)) != 0;
  };
  const std::scoped_lock lock(appliers_mutex);
  appliers.insert(thd);
}

void StopReportingWaits(THD* thd) {
  const std::scoped_lock lock(appliers_mutex);
  appliers.erase(thd);
}

bool ReplicationIsStopping(const THD* thd) {
  return thd != nullptr && thd->slave_thread && thd->rgi_slave != nullptr &&
         thd->rgi_slave->rli->abort_slave;
}

}  // namespace coldbase::mariadb
