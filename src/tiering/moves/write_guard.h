#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "sql_client/quote.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Keeps a table from changing, with a read lock on a session of its own. It lets go as soon as
// somebody waits for that lock, so that nobody waits for long.
class WriteGuard {
 public:
  static Result<std::unique_ptr<WriteGuard>> Take(Site& site, const sql::TableName& table);
  WriteGuard(std::unique_ptr<sql::Connection> session, const sql::TableName& table);

  // Fails with kLockTimeout once it has let go.
  Status Check();
  // As Check, and from then on it lets go only when this session waits. The server serves DDL
  // before writers that are waiting, so no write comes between.
  Status HandOverTo(unsigned long session_id);

 private:
  void Watch(const std::stop_token& stop);

  std::unique_ptr<sql::Connection> session_;
  const std::string table_;
  std::mutex mutex_;
  bool holding_ = true;
  unsigned long heir_ = 0;
  std::jthread watcher_;
};

}  // namespace coldbase::tiering
