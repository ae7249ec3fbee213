#include "tiering/moves/write_guard.h"

#include <fmt/core.h>

#include "tiering/servers/locks.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::milliseconds kWaiterPollInterval(50);

}  // namespace

Result<std::unique_ptr<WriteGuard>> WriteGuard::Take(Servers& servers,
                                                     const sql::TableName& table) {
  CB_ASSIGN(auto session, servers.Connect());
  if (const Status sees = session->Run("SELECT 1 FROM information_schema.innodb_trx LIMIT 1");
      !sees) {
    return WithContext("waiting writers cannot be seen", sees.error());
  }
  CB_TRY(RunDdl(servers, *session, table, fmt::format("LOCK TABLES {} READ", table.Quoted())));
  CB_TRY(session->Run("SET wait_timeout = @@lock_wait_timeout"));
  auto guard = std::make_unique<WriteGuard>(std::move(session), table);
  guard->watcher_ = std::jthread(
      [self = guard.get()](const std::stop_token& stop) { self->WatchForWaiters(stop); });
  return guard;
}

WriteGuard::WriteGuard(std::unique_ptr<sql::Connection> session, const sql::TableName& table)
    : session_(std::move(session)), table_(table.table) {}

// The process list does not say which table a session waits for, and a statement can reach the
// table through a view or a trigger. So a session that waits for any table counts.
void WriteGuard::WatchForWaiters(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kWaiterPollInterval)) {
    const std::scoped_lock lock(mutex_);
    const auto waiter = session_->HasRows(fmt::format(
        "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%lock' "
        "AND {} IN (0, id)",
        successor_id_));
    if (!waiter.value_or(true)) continue;
    holding_ = false;
    session_.reset();
    return;
  }
}

Status WriteGuard::Check() { return HandOverTo(0); }

Status WriteGuard::HandOverTo(unsigned long session_id) {
  const std::scoped_lock lock(mutex_);
  successor_id_ = session_id;
  if (holding_ && session_->Run("DO 1")) return {};
  return Fail(ErrorCode::kLockTimeout,
              fmt::format("{} seems to be written to still; run again when it is quiet", table_));
}

}  // namespace coldbase::tiering
