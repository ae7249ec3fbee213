// Keeping a table unchanged while it is copied whole.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Holds a read lock on a table, on a session of its own. A background thread releases the lock as
// soon as any session waits for a table lock, so that the application never waits for long.
class WriteGuard {
 public:
  static Result<std::unique_ptr<WriteGuard>> Take(Servers& servers, const sql::TableName& table);
  WriteGuard(std::unique_ptr<sql::Connection> session, const sql::TableName& table);

  // Fails with kLockTimeout if the lock has been released.
  Status Check();
  // Like Check. From then on the lock is released only when the session `session_id` waits for it.
  // The server grants a lock to waiting DDL before waiting writers, so no write gets in before that
  // session's DDL.
  Status HandOverTo(unsigned long session_id);

 private:
  void WatchForWaiters(const std::stop_token& stop);

  std::unique_ptr<sql::Connection> session_;
  const std::string table_;
  std::mutex mutex_;
  bool holding_ = true;
  unsigned long successor_id_ = 0;
  std::jthread watcher_;
};

}  // namespace coldbase::tiering
