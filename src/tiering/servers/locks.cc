#include "tiering/servers/locks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/interrupt.h"
#include "base/text.h"
#include "tiering/servers/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::milliseconds kFirstBackoff(250);
constexpr std::chrono::milliseconds kMaxBackoff(30'000);
constexpr std::chrono::milliseconds kLockPollInterval(2);
constexpr int kPollsPerWatch = 8;
// InnoDB renews its list of transactions only if nobody has read the list for 100 ms.
constexpr std::chrono::milliseconds kTransactionPollInterval(120);

// Names the sessions that hold `table`. Their statements are not shown, because a statement may
// contain a secret. Returns nullopt if the account sees every session, and none holds the table.
std::optional<std::string> DescribeBlockers(sql::Connection& server, const sql::TableName& table) {
  const std::string database = sql::QuoteText(table.database);
  const std::string name = sql::QuoteText(table.table);
  // The first two sources are exact, but need a plugin or the performance schema to be turned on.
  // The third is a guess that works on any server.
  const std::array<std::pair<const char*, std::string>, 3> sources{{
      {"held by", fmt::format("SELECT thread_id FROM information_schema.metadata_lock_info WHERE "
                              "table_schema = {} AND table_name = {}",
                              database, name)},
      {"held by", fmt::format("SELECT processlist_id FROM performance_schema.metadata_locks JOIN "
                              "performance_schema.threads ON thread_id = owner_thread_id WHERE "
                              "lock_status = 'GRANTED' AND object_schema = {} AND object_name = {}",
                              database, name)},
      {"probably held by",
       "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx UNION SELECT id FROM "
       "information_schema.processlist WHERE command IN ('Query', 'Execute') AND time > 0"},
  }};
  for (const auto& [verb, ids] : sources) {
    const auto sessions = server.Query(fmt::format(
        "SELECT id, user, host, command, time FROM information_schema.processlist WHERE id <> "
        "CONNECTION_ID() AND id IN ({}) ORDER BY time DESC LIMIT 3",
        ids));
    if (!sessions || sessions->empty()) continue;
    const auto describe = [](const sql::Record& session) {
      return fmt::format("connection {} ({}@{}, {} for {} s)", session.Text(0), session.Text(1),
                         session.Text(2), session.Text(3) == "Sleep" ? "idle" : "busy",
                         session.Text(4));
    };
    return fmt::format("{} is {} {}", table.Shown(), verb, Join(*sessions, ", ", describe));
  }
  // This needs PROCESS, the privilege that also shows the sessions of other accounts.
  if (server.Query("SELECT 1 FROM information_schema.innodb_trx LIMIT 1")) return std::nullopt;
  return table.Shown() + " is held by a session that this account cannot see";
}

// Statements that `attempt` runs on `session` are killed at `end`.
Status RunUntil(Deadline end, sql::Connection& session, const std::function<Status()>& attempt) {
  const sql::Connection::Watch watch(session, [&]() -> Status {
    return end.Expired() ? Fail(ErrorCode::kLockTimeout, "") : Status();
  });
  return attempt();
}

Deadline LockWaitDeadline(const Servers& servers) {
  return Deadline::After(servers.limits().lock_wait / 2);
}

// The deadline is earlier than --lock-wait, because a statement that is killed keeps its locks
// while it rolls back.
Deadline LockedWorkDeadline(const Servers& servers) {
  return Deadline::After(servers.limits().lock_wait * 4 / 5);
}

Status LockForWriting(Servers& servers, sql::Connection& session,
                      const std::vector<sql::TableName>& tables) {
  const auto write = [](const sql::TableName& name) { return name.Quoted() + " WRITE"; };
  return RunUntil(LockWaitDeadline(servers), session,
                  [&] { return session.Run("LOCK TABLES " + Join(tables, ", ", write)); });
}

// The table's name is put in lower case and hashed, because a lock's name is limited to 64
// characters, and some servers ignore letter case in table names.
std::string LockName(const sql::TableName& table) {
  return fmt::format("'coldbase.{:016x}'", HashName(Lower(table.Quoted())));
}

}  // namespace

Status WithBackoff(Servers& servers, sql::Connection& server, const sql::TableName& table,
                   const std::function<Status()>& attempt) {
  std::chrono::milliseconds backoff = kFirstBackoff;
  for (int retry = 0;; ++retry) {
    Status status = attempt();
    if (!status.Is(ErrorCode::kLockTimeout)) return status;
    const std::optional<std::string> blockers = DescribeBlockers(server, table);
    // A short transaction has ended by now, and then only the server's error tells the cause.
    const std::string& error = status.error().message;
    const std::string cause =
        blockers.value_or(fmt::format("{} was busy, but no session holds it now{}{}", table.Shown(),
                                      error.empty() ? "" : ": ", error));
    if (retry == servers.limits().lock_retries) {
      return Fail(
          ErrorCode::kLockTimeout,
          cause + (blockers ? "; end that transaction, and run again"
                            : "; end any transaction that XA RECOVER lists, and run again"));
    }
    servers.observer().Note("backing off: " + cause);
    CB_TRY(Sleep(backoff));
    backoff = std::min(2 * backoff, kMaxBackoff);
  }
}

Status RunDdl(Servers& servers, sql::Connection& server, const sql::TableName& table,
              const std::string& statement) {
  return WithBackoff(servers, server, table, [&] { return server.Run(statement); });
}

Status WithLockTimeout(Servers& servers, const sql::TableName& table,
                       const std::function<Status()>& attempt) {
  return WithBackoff(servers, servers.hot(), table,
                     [&] { return RunUntil(LockWaitDeadline(servers), servers.hot(), attempt); });
}

// Errors from setting and resetting wait_timeout are ignored. They mean that the session is gone,
// and its next statement will report that.
IdleLimit::IdleLimit(Servers& servers, sql::Connection& session) : session_(&session) {
  const auto cap = std::chrono::ceil<std::chrono::seconds>(servers.limits().lock_wait);
  static_cast<void>(session_->Run(fmt::format("SET wait_timeout = {}", cap.count())));
}

void IdleLimit::Lift() {
  if (session_ == nullptr) return;
  static_cast<void>(std::exchange(session_, nullptr)
                        ->Run(fmt::format("SET wait_timeout = {}", sql::Connection::kIdleSeconds)));
}

Status WithTablesLocked(Servers& servers, const std::vector<sql::TableName>& tables,
                        const std::function<Status(Deadline)>& work) {
  sql::Connection& hot = servers.hot();
  Status done;
  const auto attempt = [&]() -> Status {
    const IdleLimit idle_limit(servers);
    const Deadline end = LockedWorkDeadline(servers);
    CB_TRY(LockForWriting(servers, hot, tables));
    done = work(end);
    const Status unlocked = hot.Run("UNLOCK TABLES");
    return done ? unlocked : Status();
  };
  CB_TRY(WithBackoff(servers, hot, tables.front(), attempt));
  return done;
}

Status RunWithPause(Servers& servers, sql::Connection& observer, const std::string& statement,
                    const std::function<Status(std::int64_t)>& paused) {
  CB_ASSIGN(const std::int64_t id, servers.hot().Number("SELECT CONNECTION_ID()"));
  const std::string waiting = fmt::format(
      "SELECT 1 FROM information_schema.processlist WHERE id = {} AND state = 'Waiting for table "
      "metadata lock'",
      id);
  bool seen = false;
  // The connection calls a Watch only every few tens of milliseconds, and the application is
  // blocked meanwhile. Most statements reach the lock sooner than that, so each call polls several
  // times.
  const sql::Connection::Watch watch(servers.hot(), [&]() -> Status {
    for (int poll = 0; !seen && poll < kPollsPerWatch; ++poll) {
      CB_TRY(Sleep(kLockPollInterval));
      CB_ASSIGN(seen, observer.HasRows(waiting));
      if (seen) return paused(id);
    }
    return {};
  });
  return servers.hot().Run(statement);
}

Status WithLockHandedOver(Servers& servers, const std::vector<sql::TableName>& tables,
                          const std::function<Status(sql::Connection&)>& prepare,
                          const std::string& statement) {
  CB_ASSIGN(const auto holder, servers.ConnectToChange(tables.front().database));
  const auto unlock = [&](std::int64_t /*session_id*/) { return holder->Run("UNLOCK TABLES"); };
  return WithBackoff(servers, servers.hot(), tables.front(), [&]() -> Status {
    const IdleLimit idle_limit(servers, *holder);
    const Deadline end = LockedWorkDeadline(servers);
    CB_TRY(LockForWriting(servers, *holder, tables));
    Status done = prepare(*holder);
    if (done) {
      done = RunUntil(end, servers.hot(),
                      [&] { return RunWithPause(servers, *holder, statement, unlock); });
    }
    static_cast<void>(unlock(0));
    return done;
  });
}

Result<bool> AwaitOpenTransactions(Servers& servers, std::chrono::milliseconds patience) {
  const Deadline timeout = Deadline::After(patience);
  std::optional<std::vector<std::string>> waited_for;
  do {
    CB_TRY(Sleep(kTransactionPollInterval));
    // A transaction without a session is a prepared one, or the server's own. A transaction that
    // only reads has no id, so it is known by its session and its start.
    CB_ASSIGN(const auto open,
              servers.hot().Texts("SELECT CONCAT(trx_mysql_thread_id, ' ', trx_started) FROM "
                                  "information_schema.innodb_trx WHERE trx_mysql_thread_id NOT IN "
                                  "(0, CONNECTION_ID())"));
    if (!waited_for) waited_for = open;
    std::erase_if(*waited_for,
                  [&](const std::string& one) { return std::ranges::count(open, one) == 0; });
  } while (!waited_for->empty() && !timeout.Expired());
  return waited_for->empty();
}

RunLock::~RunLock() {
  if (server_ != nullptr)
    static_cast<void>(server_->Run(fmt::format("DO RELEASE_LOCK({})", name_)));
}

Result<bool> RunLock::IsTaken(sql::Connection& server, const sql::TableName& table) {
  return server.HasRows(fmt::format("SELECT 1 FROM DUAL WHERE IS_USED_LOCK({})", LockName(table)));
}

Status RunLock::Take(Servers& servers, sql::Connection& server, const sql::TableName& table) {
  name_ = LockName(table);
  const Deadline timeout = Deadline::After(servers.limits().max_pause);
  for (bool first = true;; first = false) {
    CB_ASSIGN(const bool taken, server.Number(fmt::format("SELECT GET_LOCK({}, 1)", name_)));
    if (taken) break;
    CB_TRY(CheckInterrupt());
    CB_ASSIGN(const std::string holder, server.Text(fmt::format("SELECT IS_USED_LOCK({})", name_)));
    const std::string other = fmt::format("another run, on connection {}", holder);
    if (timeout.Expired()) {
      return Fail(ErrorCode::kLockTimeout, other + ", is still at work; if it is dead, KILL that");
    }
    if (first) servers.observer().Note("waiting for " + other);
  }
  server_ = &server;
  return {};
}

}  // namespace coldbase::tiering
