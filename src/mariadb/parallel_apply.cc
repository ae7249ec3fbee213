#include "mariadb/parallel_apply.h"

#include <mutex>
#include <set>

// The server exports this for engines, and declares it in no header.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int thd_rpl_deadlock_check(THD* thd, THD* other_thd);

namespace coldbase::mariadb {
namespace {

// The locks of an XA transaction can outlive its thread.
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

}  // namespace coldbase::mariadb
