// Taking locks without making the application wait for long.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/site/site.h"

namespace coldbase::tiering {

// Runs a statement that needs `table` to itself for a moment. After each lock timeout it names the
// sessions in the way and backs off, until the retries are used up.
Status RunDdl(Site& site, sql::Connection& server, const sql::TableName& table,
              const std::string& statement);

// The same for `attempt`, on the hot session, whose statements are killed after half of the cap.
Status WithLockCap(Site& site, const sql::TableName& table, const std::function<Status()>& attempt);

// While a session holds locks: should this process freeze or be cut off, the server ends the
// session after the cap, and so frees them.
class IdleLimit {
 public:
  explicit IdleLimit(Site& site) : IdleLimit(site, site.hot()) {}
  IdleLimit(Site& site, sql::Connection& session);
  IdleLimit(const IdleLimit&) = delete;
  IdleLimit& operator=(const IdleLimit&) = delete;
  ~IdleLimit() { Lift(); }

  void Lift();

 private:
  sql::Connection* session_;
};

// Runs `work` while the hot session has these tables locked for writing. It waits for them for half
// of the cap at a time, so that the other half is left for the work, which is told when that ends.
Status WithTablesLocked(Site& site, const std::vector<sql::TableName>& tables,
                        const std::function<Status(Deadline)>& work);

// Runs `statement` on the hot session, while another session holds a lock that it will wait for.
// Once `observer` sees it waiting, `paused` is called with the hot session's id, and must release
// that lock. If `paused` fails instead, the statement is killed.
Status RunWithPause(Site& site, sql::Connection& observer, const std::string& statement,
                    const std::function<Status(std::int64_t)>& paused);

// For DDL that cannot run under LOCK TABLES. Another session locks the tables and is given to
// `prepare`. It unlocks them only when `statement` is waiting on the hot session. The server serves
// DDL before waiting writers, so the first table is not written between the two.
Status WithLockHandedOver(Site& site, const std::vector<sql::TableName>& tables,
                          const std::function<Status(sql::Connection&)>& prepare,
                          const std::string& statement);

// Keeps other runs away from a table. The session that holds it must be the one that makes the
// changes: then a run that was killed keeps the lock until the server has finished its last
// statement.
class RunLock {
 public:
  RunLock() = default;
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

  // Waits for another run for up to the longest pause.
  Status Take(Site& site, sql::Connection& server, const sql::TableName& table);
  static Result<bool> IsTaken(sql::Connection& server, const sql::TableName& table);

 private:
  sql::Connection* server_ = nullptr;
  std::string name_;
};

}  // namespace coldbase::tiering
