#include "tiering/site/locks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "base/text.h"
#include "tiering/site/hash_name.h"

namespace coldbase::tiering {
namespace {

constexpr std::chrono::milliseconds kFirstBackoff(250);
constexpr std::chrono::milliseconds kLongestBackoff(30'000);

// Statements are left out, because they may hold secrets.
std::string Blockers(sql::Connection& server, const sql::TableName& table) {
  const std::string database = sql::QuoteText(table.database);
  const std::string name = sql::QuoteText(table.table);
  // The first two know, if they are turned on.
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
  return table.Shown() + " is held by a session that this account cannot see";
}

Status WithBackoff(Site& site, sql::Connection& server, const sql::TableName& table,
                   const std::function<Status()>& attempt) {
  std::chrono::milliseconds backoff = kFirstBackoff;
  for (int retry = 0;; ++retry) {
    Status status = attempt();
    if (!status.Is(ErrorCode::kLockTimeout)) return status;
    const std::string blockers = Blockers(server, table);
    if (retry == site.limits().lock_retries) {
      return Fail(ErrorCode::kLockTimeout, blockers + "; end that transaction, and run again");
    }
    site.observer().Note("backing off: " + blockers);
    CB_TRY(Sleep(backoff));
    backoff = std::min(2 * backoff, kLongestBackoff);
  }
}

Status WithinHalfTheCap(Site& site, const std::function<Status()>& attempt) {
  const Deadline patience = Deadline::After(site.limits().lock_wait / 2);
  const sql::Connection::Watch watch(site.hot(), [&]() -> Status {
    return patience.Expired() ? Fail(ErrorCode::kLockTimeout, "") : Status();
  });
  return attempt();
}

// A lock's name has at most 64 characters, and a server may not tell cases apart.
std::string LockName(const sql::TableName& table) {
  return fmt::format("'coldbase.{:016x}'", HashName(Lower(table.Quoted())));
}

}  // namespace

Status RunDdl(Site& site, sql::Connection& server, const sql::TableName& table,
              const std::string& statement) {
  return WithBackoff(site, server, table, [&] { return server.Run(statement); });
}

Status WithLockCap(Site& site, const sql::TableName& table,
                   const std::function<Status()>& attempt) {
  return WithBackoff(site, site.hot(), table, [&] { return WithinHalfTheCap(site, attempt); });
}

// Where either statement fails the session is gone, which its next one will report.
IdleLimit::IdleLimit(Site& site) : hot_(&site.hot()) {
  const auto cap = std::chrono::ceil<std::chrono::seconds>(site.limits().lock_wait);
  static_cast<void>(hot_->Run(fmt::format("SET wait_timeout = {}", cap.count())));
}

void IdleLimit::Lift() {
  if (hot_ == nullptr) return;
  static_cast<void>(std::exchange(hot_, nullptr)
                        ->Run(fmt::format("SET wait_timeout = {}", sql::Connection::kIdleSeconds)));
}

Status WithTablesLocked(Site& site, const std::vector<sql::TableName>& tables,
                        const std::function<Status(Deadline)>& work) {
  sql::Connection& hot = site.hot();
  const std::chrono::milliseconds cap = site.limits().lock_wait;
  const auto lock = [&] {
    return hot.Run("LOCK TABLES " +
                   Join(tables, ", ", [](const auto& name) { return name.Quoted() + " WRITE"; }));
  };
  Status done;
  CB_TRY(WithBackoff(site, hot, tables.front(), [&]() -> Status {
    const IdleLimit idle_limit(site);
    // A killed statement needs a moment to undo its work.
    const Deadline end = Deadline::After(cap * 4 / 5);
    if (Status locked = WithinHalfTheCap(site, lock); !locked) return locked;
    done = work(end);
    const Status unlocked = hot.Run("UNLOCK TABLES");
    return done ? unlocked : Status();
  }));
  return done;
}

RunLock::~RunLock() {
  if (server_ != nullptr)
    static_cast<void>(server_->Run(fmt::format("DO RELEASE_LOCK({})", name_)));
}

Result<bool> RunLock::IsTaken(sql::Connection& server, const sql::TableName& table) {
  return server.HasRows(fmt::format("SELECT 1 FROM DUAL WHERE IS_USED_LOCK({})", LockName(table)));
}

Status RunLock::Take(Site& site, sql::Connection& server, const sql::TableName& table) {
  name_ = LockName(table);
  const Deadline patience = Deadline::After(site.limits().max_pause);
  for (bool first = true;; first = false) {
    CB_ASSIGN(const bool taken, server.Number(fmt::format("SELECT GET_LOCK({}, 1)", name_)));
    if (taken) break;
    CB_TRY(CheckInterrupt());
    CB_ASSIGN(const std::string holder, server.Text(fmt::format("SELECT IS_USED_LOCK({})", name_)));
    const std::string other = fmt::format("another run, on connection {}", holder);
    if (patience.Expired()) {
      return Fail(ErrorCode::kLockTimeout, other + ", is still at work; if it is dead, KILL that");
    }
    if (first) site.observer().Note("waiting for " + other);
  }
  server_ = &server;
  return {};
}

}  // namespace coldbase::tiering
