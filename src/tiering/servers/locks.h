// Taking locks without making the application wait for long.
//
// While a request for a table lock waits, the server queues the application's statements behind it.
// So the wait for a lock and the work under it together must fit within --lock-wait.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "sql_client/quote.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Calls `attempt` again after each lock timeout, until --lock-retries is used up. Each time it
// reports the sessions that hold the table, and backs off.
Status WithBackoff(Servers& servers, sql::Connection& server, const sql::TableName& table,
                   const std::function<Status()>& attempt);

// Runs a statement that needs an exclusive lock on `table` for a moment, with WithBackoff.
Status RunDdl(Servers& servers, sql::Connection& server, const sql::TableName& table,
              const std::string& statement);

// Like RunDdl, for the statements that `attempt` runs on the hot session. They are killed after
// half of --lock-wait.
Status WithLockTimeout(Servers& servers, const sql::TableName& table,
                       const std::function<Status()>& attempt);

// Lowers a session's wait_timeout to --lock-wait for as long as this object lives. If this process
// freezes or loses its network while the session holds locks, the server then ends the session,
// which frees the locks.
class IdleLimit {
 public:
  explicit IdleLimit(Servers& servers) : IdleLimit(servers, servers.hot()) {}
  IdleLimit(Servers& servers, sql::Connection& session);
  IdleLimit(const IdleLimit&) = delete;
  IdleLimit& operator=(const IdleLimit&) = delete;
  ~IdleLimit() { Lift(); }

  void Lift();

 private:
  sql::Connection* session_;
};

// Runs `work` while the hot session has these tables locked for writing. Each attempt waits for the
// locks for half of --lock-wait, which leaves the rest for the work. `work` is given the deadline
// by which it should end.
Status WithTablesLocked(Servers& servers, const std::vector<sql::TableName>& tables,
                        const std::function<Status(Deadline)>& work);

// Runs `statement` on the hot session. The caller has made another session take a lock that the
// statement will wait for. Once `observer` sees the statement waiting, `paused` is called with the
// hot session's id, and must release that lock. If `paused` fails instead, the statement is killed.
Status RunWithPause(Servers& servers, sql::Connection& observer, const std::string& statement,
                    const std::function<Status(std::int64_t)>& paused);

// Runs `prepare` and then `statement`, with no write to the first table between the two. It is for
// DDL that cannot run under LOCK TABLES.
//
// A second session locks the tables and is passed to `prepare`. That session unlocks them only when
// `statement` is waiting on the hot session, and the server grants the lock to waiting DDL before
// any waiting writer.
Status WithLockHandedOver(Servers& servers, const std::vector<sql::TableName>& tables,
                          const std::function<Status(sql::Connection&)>& prepare,
                          const std::string& statement);

// Waits until the InnoDB transactions that are open on the hot server now have ended. Returns false
// if one outlasts `patience`.
Result<bool> AwaitOpenTransactions(Servers& servers, std::chrono::milliseconds patience);

// A named lock (GET_LOCK) that keeps other runs of the command away from a table.
//
// Take it on the session that makes the changes. If the command is killed, the server may still be
// running that session's last statement, and the lock then stays held until the statement ends.
class RunLock {
 public:
  RunLock() = default;
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

  // If another run holds the lock, waits for up to --max-pause.
  Status Take(Servers& servers, sql::Connection& server, const sql::TableName& table);
  static Result<bool> IsTaken(sql::Connection& server, const sql::TableName& table);

 private:
  sql::Connection* server_ = nullptr;
  std::string name_;
};

}  // namespace coldbase::tiering
