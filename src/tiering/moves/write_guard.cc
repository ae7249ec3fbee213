#include "tiering/moves/write_guard.h"

#include <fmt/core.h>

#include "tiering/site/locks.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::milliseconds kLookEvery(50);

}  // namespace

Result<std::unique_ptr<WriteGuard>> WriteGuard::Take(Site& site, const sql::TableName& table) {
  CB_ASSIGN(auto session, site.Connect());
  if (const Status sees = session->Run("SELECT 1 FROM information_schema.innodb_trx LIMIT 1");
      !sees) {
    return Within("waiting writers cannot be seen", sees.error());
  }
  CB_TRY(RunDdl(site, *session, table, fmt::format("LOCK TABLES {} READ", table.Quoted())));
  CB_TRY(session->Run("SET wait_timeout = @@lock_wait_timeout"));
  auto guard = std::make_unique<WriteGuard>(std::move(session), table);
  guard->watcher_ =
      std::jthread([self = guard.get()](const std::stop_token& stop) { self->Watch(stop); });
  return guard;
}

WriteGuard::WriteGuard(std::unique_ptr<sql::Connection> session, const sql::TableName& table)
    : session_(std::move(session)), table_(table.table) {}

// The server does not say for which table a session waits, and a statement can reach one through a
// view or a trigger. So any waiter counts.
void WriteGuard::Watch(const std::stop_token& stop) {
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kLookEvery)) {
    const std::scoped_lock lock(mutex_);
    const auto waiter = session_->HasRows(fmt::format(
        "SELECT 1 FROM information_schema.processlist WHERE state LIKE 'Waiting for table%lock' "
        "AND {} IN (0, id)",
        heir_));
    if (!waiter.value_or(true)) continue;
    holding_ = false;
    session_.reset();
    return;
  }
}

Status WriteGuard::Check() { return HandOverTo(0); }

Status WriteGuard::HandOverTo(unsigned long session_id) {
  const std::scoped_lock lock(mutex_);
  heir_ = session_id;
  if (holding_ && session_->Run("DO 1")) return {};
  return Fail(ErrorCode::kLockTimeout,
              fmt::format("{} seems to be written to still; run again when it is quiet", table_));
}

}  // namespace coldbase::tiering
