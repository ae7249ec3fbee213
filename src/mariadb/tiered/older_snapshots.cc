#include "mariadb/tiered/older_snapshots.h"

#include <fmt/core.h>

#include <thread>

#include "base/deadline.h"
#include "mariadb/workarounds/handler_calls.h"

namespace coldbase::mariadb {
namespace {

constexpr std::chrono::milliseconds kPollInterval(20);

struct SnapshotSearch {
  const THD* own;
  query_id_t now;
  my_thread_id found = 0;
};

// The server names a transaction after the statement in which the first engine joined it.
my_bool FindOlderSnapshot(THD* other, SnapshotSearch* search) {
  XID name = other->default_transaction.implicit_xid;
  if (other == search->own || other->tx_isolation != ISO_REPEATABLE_READ ||
      !other->in_multi_stmt_transaction_mode() || name.is_null() ||
      name.quick_get_my_xid() > static_cast<my_xid>(search->now)) {
    return 0;
  }
  search->found = other->thread_id;
  return 1;
}

}  // namespace

Status AwaitOlderSnapshots(THD* thd) {
  const Deadline deadline = Deadline::After(std::chrono::seconds(thd->variables.lock_wait_timeout));
  SnapshotSearch search{thd, next_query_id()};
  while (server_threads.iterate(FindOlderSnapshot, &search) != 0) {
    if (IsKilled(*thd)) return InterruptedError();
    if (deadline.Expired()) {
      return Fail(ErrorCode::kLockTimeout,
                  fmt::format("connection {} has a snapshot in which rows may still be cold; try "
                              "again when its transaction has ended",
                              search.found));
    }
    std::this_thread::sleep_for(kPollInterval);
  }
  return {};
}

}  // namespace coldbase::mariadb
