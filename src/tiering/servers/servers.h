// The connections of one command to the hot and cold servers, with the checks and the throttling
// that apply to a whole server.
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
#include "tiering/plan/time_unit.h"
#include "tiering/servers/observer.h"
#include "tiering/servers/replicas.h"

namespace coldbase::tiering {

inline Failure Refuse(std::string message) { return Fail(ErrorCode::kRefused, std::move(message)); }

// How much a command may disturb the application. These are --lock-wait, --lock-retries, --max-lag,
// --max-load, --max-pause and --batch-rows.
struct Limits {
  std::chrono::milliseconds lock_wait{2000};  // The longest that we may block the application.
  int lock_retries = 4;
  std::int64_t max_lag_seconds = 10;
  std::int64_t max_running_threads = 50;
  std::chrono::seconds max_pause{600};
  std::uint64_t batch_rows = 100'000;  // For a tiered table.
};

// The value that the existing cold rows get in a column that was added to the hot table.
struct ColdValue {
  std::string column;
  std::string text;  // The value itself, not SQL. The word NULL stands for NULL.
};

struct ServerOptions {
  sql::Login hot;
  std::optional<sql::Login> cold;  // Unset if the cold tables are on the hot server.
  bool cold_is_replica = false;  // The cold server is a history replica, and has the rows already.
  std::vector<std::string> replicas;
  bool check_replicas = true;
  bool allow_triggers = false;
  bool allow_cold_table = false;  // Even for a table that was tiered.
  std::vector<std::pair<sql::TableName, ColdValue>> cold_values;
  // From --keep-cold-column: columns that seem to have been dropped and added again, but whose cold
  // values still apply.
  std::vector<std::string> kept_cold_columns;
  std::vector<std::pair<sql::TableName, TimeUnit>> time_units;  // A later entry overrides.
  // The user confirms that every server converts a table with a cold table at the same point.
  bool converts_everywhere = false;
  bool local = false;  // Set only by Servers::Local.
  bool execute = false;
  std::optional<Time> now;
  std::optional<Time> confirmed_expiry;  // The user agrees to remove rows from before this day.
  Limits limits;
};

// The hot server has the application's InnoDB tables, and the cold server has the HBASE tables.
// They may be one server. Without `execute` the command is a dry run, which only reports its steps.
// Not thread-safe.
class Servers {
 public:
  static Result<std::unique_ptr<Servers>> Open(ServerOptions options, Observer& observer);
  Servers(ServerOptions options, Observer& observer);

  const ServerOptions& options() const { return options_; }
  const Limits& limits() const { return options_.limits; }
  bool execute() const { return options_.execute; }
  bool two_servers() const { return options_.cold.has_value(); }
  Observer& observer() { return observer_; }

  // The session that makes every change on the hot side.
  sql::Connection& hot() { return *hot_; }
  // A second session on the hot server, for users' conditions and for long reads. It runs in the
  // server's own time zone, whereas the other sessions run in UTC.
  sql::Connection& reader() { return *reader_; }
  // The session on the cold server. It connects on first use, so that an outage of the cold server
  // does not keep partitions from being added.
  Result<sql::Connection*> Cold();
  // Opens a new session on the hot server.
  Result<std::unique_ptr<sql::Connection>> Connect() const;
  // Opens a new session on the hot server for changes that cannot go through hot(), because that
  // session has tables locked or is waiting. `database` becomes its default database, which
  // replication filters look at.
  Result<std::unique_ptr<sql::Connection>> ConnectToChange(const std::string& database) const;
  // Like ConnectToChange, but the session is opened once and reused. The caller must leave no lock
  // on it.
  Result<sql::Connection*> Helper(const std::string& database);

  // Returns a second set of sessions, for changes that are local to the hot server. They stay out
  // of the binary log, so the server may be a replica, and its own replicas are not looked at.
  Result<Servers*> Local();
  // Whether the hot server is read_only, or is set up to replicate from another server.
  Result<bool> IsReplica();
  // What the user says that the table's integer time column holds.
  Result<std::optional<TimeUnit>> GivenTimeUnit(const sql::TableName& table);
  // Returns the name as the hot server stores it, which depends on lower_case_table_names.
  Result<sql::TableName> Resolve(const sql::TableName& name);
  // Sets the default database of hot() and reader(). Replication filters look at it, and users'
  // conditions may name tables without a database.
  Status Use(const std::string& database);

  // The hot server's time zone, and its wall clock or --now.
  const Zone& zone() const { return *zone_; }
  Time now() const { return now_; }
  // Zone's methods cannot return an error, so a failed conversion is recorded here. After such a
  // failure, RunStep refuses to run.
  Status zone_status() const { return zone_status_; }

  // Wraps a MariaDB statement that contains a user's condition, so that it runs in the hot server's
  // time zone and with NOW() following --now.
  std::string InUserTimeZone(const sql::Connection& server, const std::string& statement) const;

  // Runs `work`, unless this is a dry run, and then reports the step to the observer.
  Status RunStep(const Step& step, const std::function<Status()>& work);
  // Like RunStep, for work that returns the number of rows that it moved.
  Status RunMoveStep(Step step, const std::function<Result<std::int64_t>()>& work);

  // Refuses unless the hot server takes writes, and no other server takes them for its tables.
  Status CheckSoleWriter();
  // Like CheckSoleWriter, and also refuses unless the hot server's replicas can apply a move of
  // rows between these tables. Then it throttles.
  Status CheckReadyToMove(const std::vector<sql::TableName>& tables);
  // Like CheckReadyToMove, for ordinary statements that any replica can apply.
  Status CheckReadyToDelete();
  // Refuses a cold server on which rows would not be durable, and proves that its store is writable
  // by inserting a row into a temporary table. Creates `database` there if it is missing.
  Status CheckColdReady(const std::string& database);
  // Returns once the replicas have caught up and the servers are not busy. Cheap to call often.
  Status Throttle();

 private:
  Status Start();
  Result<std::unique_ptr<sql::Connection>> Connect(const sql::Login& login) const;
  Status FindReplicas();
  Result<std::string> ZoneFor(sql::Connection& cold);
  // Returns an empty string if there is no reason to pause.
  Result<std::string> ReasonToPause();

  const ServerOptions options_;
  Observer& observer_;
  std::unique_ptr<sql::Connection> hot_;
  std::unique_ptr<sql::Connection> reader_;
  std::unique_ptr<sql::Connection> cold_;
  std::unique_ptr<sql::Connection> clock_;
  std::unique_ptr<sql::Connection> helper_;
  std::unique_ptr<Servers> local_;
  Status zone_status_;
  std::unique_ptr<Zone> zone_;
  std::string cold_zone_;  // An SQL value for time_zone on the cold server.
  Time now_ = 0;
  // Each list is unset until the server's replicas have been looked for.
  std::optional<std::vector<Replica>> hot_replicas_;
  std::optional<std::vector<Replica>> cold_replicas_;
  Deadline next_throttle_check_{Deadline::Clock::time_point()};
};

// Keeps the session's statements out of the binary log.
Status StopLogging(sql::Connection& session);

// Returns the user's condition in parentheses. Refuses text that is not one whole expression, such
// as `a) OR (b`, which could escape from them.
Result<std::string> CheckCondition(sql::Connection& server, const std::string& from,
                                   const std::string& condition);

}  // namespace coldbase::tiering
