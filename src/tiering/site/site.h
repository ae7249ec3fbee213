#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/deadline.h"
#include "sql_client/connection.h"
#include "tiering/plan/calendar.h"
#include "tiering/site/observer.h"
#include "tiering/site/replicas.h"

namespace coldbase::tiering {

inline Failure Refuse(std::string message) { return Fail(ErrorCode::kRefused, std::move(message)); }

struct Limits {
  std::chrono::milliseconds lock_wait{2000};  // The longest that the application waits for us.
  int lock_retries = 4;
  std::int64_t max_lag_seconds = 10;
  std::int64_t max_running_threads = 50;
  std::chrono::seconds max_pause{600};
};

// What the rows that are cold already hold in a column that the hot table has gained.
struct ColdValue {
  std::string column;
  std::string text;  // The value itself, not SQL. The word NULL stands for NULL.
};

struct SiteOptions {
  sql::Login hot;
  std::optional<sql::Login> cold;  // Unset: the same server.
  bool cold_is_replica = false;    // A history replica, which has the rows already.
  std::vector<std::string> replicas;
  bool check_replicas = true;
  bool allow_triggers = false;
  std::vector<std::pair<sql::TableName, ColdValue>> cold_values;
  // Hot columns that look replaced, and whose cold values still apply.
  std::vector<std::string> kept_cold_columns;
  bool execute = false;
  std::optional<Time> now;
  std::optional<Time> confirmed_expiry;  // The user agrees to remove rows from before this day.
  Limits limits;
};

// The servers that a command works on.
class Site {
 public:
  static Result<std::unique_ptr<Site>> Open(SiteOptions options, Observer& observer);
  Site(SiteOptions options, Observer& observer);

  const SiteOptions& options() const { return options_; }
  const Limits& limits() const { return options_.limits; }
  bool execute() const { return options_.execute; }
  bool two_servers() const { return options_.cold.has_value(); }
  Observer& observer() { return observer_; }

  // The session that makes every change on the hot side.
  sql::Connection& hot() { return *hot_; }
  // Another there, in the server's own time zone, for users' conditions and long reads.
  sql::Connection& reader() { return *reader_; }
  // The session for the cold side. It connects when first asked for, so that an outage there does
  // not keep partitions from being added.
  Result<sql::Connection*> Cold();
  // One more on the hot server.
  Result<std::unique_ptr<sql::Connection>> Connect() const;
  // One more for changes that cannot go through hot(), because that has tables locked or is
  // waiting. Replication filters go by its default `database`.
  Result<std::unique_ptr<sql::Connection>> ConnectToChange(const std::string& database) const;
  // Such a session that stays open, for statements that leave no lock behind.
  Result<sql::Connection*> Helper(const std::string& database);

  // The name as the hot server stores it.
  Result<sql::TableName> Resolve(const sql::TableName& name);
  // Replication filters and users' conditions go by the default database.
  Status Use(const std::string& database);

  // The hot server's time zone, and its wall clock or --now.
  const Zone& zone() const { return *zone_; }
  Time now() const { return now_; }
  // A failure once zone() may have given a wrong answer. From then on Do refuses.
  Status zone_status() const { return zone_status_; }

  // A MariaDB statement with a user's condition in it, made to run in the hot server's time zone,
  // and at --now.
  std::string AsUser(const sql::Connection& server, const std::string& statement) const;

  // Runs `work` if the command is to execute, and reports the step.
  Status Do(const Step& step, const std::function<Status()>& work);
  // The same for work that returns its number of rows.
  Status Move(Step step, const std::function<Result<std::int64_t>()>& work);

  // Refuses unless the hot server takes writes, and no other server takes them for its tables.
  Status CheckSoleWriter();
  // The same, and also unless its replicas can follow a move of rows between these tables.
  Status CheckReady(const std::vector<sql::TableName>& tables);
  // Refuses a cold server on which rows would be unsafe, and writes a row to its store. Makes the
  // database there if need be.
  Status CheckColdReady(const std::string& database);
  // Returns once the replicas have caught up and the servers are not busy. Cheap to call often.
  Status Throttle();

 private:
  Status Start();
  Result<std::unique_ptr<sql::Connection>> Connect(const sql::Login& login) const;
  Result<std::string> ZoneFor(sql::Connection& cold);
  // Empty if there is none.
  Result<std::string> ReasonToPause();

  const SiteOptions options_;
  Observer& observer_;
  std::unique_ptr<sql::Connection> hot_;
  std::unique_ptr<sql::Connection> reader_;
  std::unique_ptr<sql::Connection> cold_;
  std::unique_ptr<sql::Connection> clock_;
  std::unique_ptr<sql::Connection> helper_;
  Status zone_status_;
  std::unique_ptr<Zone> zone_;
  std::string cold_zone_;  // SQL.
  Time now_ = 0;
  // Unset until they have been looked for.
  std::optional<std::vector<Replica>> hot_replicas_;
  std::optional<std::vector<Replica>> cold_replicas_;
  Deadline next_look_{Deadline::Clock::time_point()};
};

// Refuses a condition that is not one whole expression, and returns it in parentheses.
Result<std::string> CheckCondition(sql::Connection& server, const std::string& from,
                                   const std::string& condition);

}  // namespace coldbase::tiering
