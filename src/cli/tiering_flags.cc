#include "cli/tiering_flags.h"

#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "cli/flag_helpers.h"

namespace coldbase::cli {
namespace {

constexpr std::size_t kMaxPageRows = 1000;
constexpr std::uint64_t kMaxBatchRows = 1'000'000;
constexpr const char* kSafety = "Safety";

CLI::Validator NotEmpty() {
  return {[](std::string& text) { return Trim(text).empty() ? "it is empty" : ""; }, ""};
}

void AddTime(CLI::App& app, const std::string& name, std::optional<tiering::Time>& time,
             const std::string& help) {
  Add(app, name, "TIME", help,
      [name, &time](const std::string& text) { time = OrThrow(name, tiering::ParseTime(text)); });
}

void AddTimeUnit(CLI::App& app, Flags& flags) {
  Add(app, "--time-unit", "UNIT", "What an integer time column holds, such as seconds or YYYYMMDD",
      [&flags](const std::string& text) {
        flags.time_unit = OrThrow("--time-unit", tiering::TimeUnit::Parse(text));
      });
}

void AddBatchRows(CLI::App& app, Flags& flags) {
  app.add_option("--batch-rows", flags.servers.limits.batch_rows,
                 "Rows of a tiered table that move in one transaction")
      ->check(CLI::Range(std::uint64_t{1}, kMaxBatchRows).description(""))
      ->type_name("N")
      ->capture_default_str()
      ->group(kSafety);
}

void AddConnection(CLI::App& app, Flags& flags, const std::string& group) {
  AddLogin(app, flags.servers.hot, "The hot server", group);
  Add(app, "--cold-defaults-file", "FILE",
      "The option file of the cold server, if it is a separate server",
      [&flags](const std::string& path) { flags.servers.cold = {.defaults_file = path}; })
      ->group(group);
  app.add_flag("--json", flags.json, "Print JSON")->group(group.empty() ? "" : "Options");
}

void AddReplicas(CLI::App& app, Flags& flags) {
  CLI::Option* named =
      app.add_option("--replica", flags.servers.replicas,
                     "A replica to check and wait for; connected ones are found anyway")
          ->type_name("HOST:PORT|FILE")
          ->allow_extra_args(false)
          ->group(kSafety);
  app.add_flag_callback(
         "--no-check-replicas", [&flags] { flags.servers.check_replicas = false; },
         "Neither check nor wait for replicas")
      ->group(kSafety)
      ->excludes(named);
}

void AddAllowTriggers(CLI::App& app, Flags& flags) {
  app.add_flag("--allow-triggers", flags.servers.allow_triggers,
               "Move rows even though DELETE or INSERT triggers will fire")
      ->group(kSafety);
}

void AddAllowColdTable(CLI::App& app, Flags& flags) {
  app.add_flag("--allow-cold-table", flags.servers.allow_cold_table,
               "Move old rows out to a cold table, even though the table was tiered");
}

// Adds a flag that takes COLUMN=VALUE and may be repeated.
template <typename Pair>
void AddColumnValues(CLI::App& app, const char* name, std::vector<Pair>& values, const char* help) {
  const auto take = [name, &values](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::size_t equals = text.find('=');
      if (equals == std::string::npos) throw CLI::ValidationError(name, "write COLUMN=VALUE");
      values.push_back({text.substr(0, equals), text.substr(equals + 1)});
    }
  };
  app.add_option_function<std::vector<std::string>>(name, take, help)
      ->type_name("COLUMN=VALUE")
      ->allow_extra_args(false);
}

// Adds the flags that answer the questions which a run can ask after the hot table's columns have
// changed.
void AddColumnAnswers(CLI::App& app, Flags& flags) {
  AddColumnValues(app, "--cold-value", flags.cold_values,
                  "The value that existing cold rows get in a new column; repeat for more");
  app.add_option("--keep-cold-column", flags.servers.kept_cold_columns,
                 "Keep the cold values of a column that seems to have been dropped and added again")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
}

void AddSafety(CLI::App& app, Flags& flags) {
  tiering::Limits& limits = flags.servers.limits;
  const auto number = [&](const char* name, const char* help, double usual, double least,
                          auto take) {
    app.add_option_function<double>(name, take, help)
        ->check(NumberFrom(least))
        ->default_str(std::to_string(std::lround(usual)))
        ->type_name("N")
        ->group(kSafety);
  };
  AddExecute(app, flags);
  number("--lock-wait", "Seconds that the application may have to wait for a lock",
         limits.lock_wait.count() / 1e3, 0.1, [&limits](double seconds) {
           limits.lock_wait = std::chrono::milliseconds(std::lround(seconds * 1000));
         });
  number("--lock-retries", "Retries after a lock wait times out", limits.lock_retries, 0,
         [&limits](double count) { limits.lock_retries = count; });
  number("--max-lag", "Pause while a replica is more than N seconds behind", limits.max_lag_seconds,
         0, [&limits](double seconds) { limits.max_lag_seconds = seconds; });
  number("--max-load", "Pause while Threads_running is above N", limits.max_running_threads, 1,
         [&limits](double count) { limits.max_running_threads = count; });
  number("--max-pause", "Seconds to pause, or wait for another run, before giving up",
         limits.max_pause.count(), 0, [&limits](double seconds) {
           limits.max_pause = std::chrono::seconds(std::lround(seconds));
         });
  AddReplicas(app, flags);
  AddAllowTriggers(app, flags);
}

CLI::App& AddTieringCommand(CLI::App& parent, Flags& flags, Command command, const char* name,
                            const char* help) {
  CLI::App& app = AddSubcommand(parent, flags, command, name, help);
  if (command != Command::kInit)
    app.add_option("--config", flags.config, "The policy file")->type_name("FILE");
  AddConnection(app, flags, kConnection);
  return app;
}

CLI::Option* AddTables(CLI::App& app, Flags& flags, bool many) {
  const auto take = [&flags](const std::vector<std::string>& names) {
    for (const std::string& name : names)
      flags.tables.push_back(OrThrow("table", sql::TableName::Parse(name)));
  };
  CLI::Option* option = app.add_option_function<std::vector<std::string>>(
                               "table", take, many ? "Only these tables" : "The hot table")
                            ->type_name("DB.TABLE");
  return many ? option : option->required()->expected(1)->allow_extra_args(false);
}

CLI::Option* AddWhere(CLI::App& app, Flags& flags, const char* help) {
  return app.add_option("--where", flags.selection.condition, help)
      ->type_name("SQL")
      ->check(NotEmpty());
}

void AddTier(CLI::App& parent, Flags& flags) {
  CLI::App& tier =
      AddTieringCommand(parent, flags, Command::kTier, "tier",
                        "Let a table keep its old rows in cold storage, under its one name");
  AddTables(tier, flags, false);
  tier.add_flag(
      "--convert-everywhere", flags.servers.converts_everywhere,
      "Confirm that the primary and each replica convert the cold table at the same point");
  AddSafety(tier, flags);

  CLI::App& untier = AddTieringCommand(parent, flags, Command::kUntier, "untier",
                                       "Bring every row of a tiered table back to InnoDB");
  AddTables(untier, flags, false);
  AddSafety(untier, flags);
  AddBatchRows(untier, flags);
}

void AddRotate(CLI::App& parent, Flags& flags) {
  CLI::App& rotate = AddTieringCommand(parent, flags, Command::kRotate, "rotate",
                                       "Add partitions, and move old ones to cold storage");
  rotate.get_option("--config")->required();
  AddTables(rotate, flags, true);
  AddTime(rotate, "--now", flags.servers.now, "Act as if the server's clock showed this time");
  AddTime(rotate, "--confirm-expiry", flags.servers.confirmed_expiry,
          "Agree to remove the rows from before this day, however many there are");
  AddAllowColdTable(rotate, flags);
  AddColumnAnswers(rotate, flags);
  AddSafety(rotate, flags);
  AddBatchRows(rotate, flags);
}

void AddArchive(CLI::App& parent, Flags& flags) {
  CLI::App& archive = AddTieringCommand(parent, flags, Command::kArchive, "archive",
                                        "Move the rows that meet a condition to cold storage");
  AddTables(archive, flags, false);
  AddWhere(archive, flags, "The condition")->required();
  archive.add_option("--cold-key", flags.cold.key, "The leading columns of a new cold table's key")
      ->type_name("COLUMNS")
      ->delimiter(',')
      ->allow_extra_args(false);
  archive
      .add_option_function<std::vector<std::string>>(
          "--cold-index",
          [&flags](const std::vector<std::string>& indexes) {
            flags.cold.indexes.emplace();
            for (const std::string& index : indexes)
              flags.cold.indexes->push_back(Split(index, ','));
          },
          "An index of the cold table, in place of the hot table's; repeat for more")
      ->type_name("COLUMNS")
      ->allow_extra_args(false);
  archive.add_option("--cold-options", flags.cold.options, "Table options for a new cold table")
      ->type_name("SQL");
  archive.add_option("--time-column", flags.time_column, "The column that gives a row's age")
      ->type_name("COLUMN");
  AddTimeUnit(archive, flags);
  Add(archive, "--history", "replica", "Only remove the rows, once the history replica has them",
      [&flags](const std::string& /*place*/) { flags.servers.cold_is_replica = true; })
      ->check(CLI::IsMember({"replica"}, CLI::ignore_case).description(""))
      ->excludes("--cold-key", "--cold-index", "--cold-options");
  AddTime(archive, "--now", flags.servers.now, "The value of NOW() in the condition");
  AddAllowColdTable(archive, flags);
  AddColumnAnswers(archive, flags);
  AddSafety(archive, flags);
  AddBatchRows(archive, flags);
}

void AddRestore(CLI::App& parent, Flags& flags) {
  for (CLI::App* app :
       {&AddTieringCommand(
            parent, flags, Command::kRestore, "restore",
            "Move a partition, rows or a table back, and keep them hot until released"),
        &AddTieringCommand(parent, flags, Command::kRelease, "release",
                           "Allow restored rows to be moved to cold storage again")}) {
    AddTables(*app, flags, false);
    CLI::Option* where = AddWhere(*app, flags, "The rows that meet this condition");
    app->add_option("--partition", flags.selection.partition, "The rows that this partition had")
        ->type_name("NAME")
        ->check(NotEmpty())
        ->excludes(where);
    if (app->get_name() == "restore") AddColumnAnswers(*app, flags);
    AddSafety(*app, flags);
    if (app->get_name() == "restore") AddBatchRows(*app, flags);
  }
}

CLI::Option* AddFromTable(CLI::App& app, Flags& flags, const char* help) {
  return Add(app, "--from", "DB.TABLE", help, [&flags](const std::string& name) {
    flags.from_table = OrThrow("--from", sql::TableName::Parse(name));
  });
}

void AddRepairs(CLI::App& parent, Flags& flags) {
  CLI::App& takeover =
      AddTieringCommand(parent, flags, Command::kTakeover, "takeover",
                        "Make this server the owner, after a failover, a move or a restore");
  AddTables(takeover, flags, true);
  takeover.add_flag("--copy", flags.as_copy,
                    "This is a copy that stays beside its original: make it a new server");
  AddSafety(takeover, flags);

  CLI::App& reinstate = AddTieringCommand(parent, flags, Command::kReinstate, "reinstate",
                                          "Put expired rows back into the cold table");
  AddTables(reinstate, flags, false);
  AddFromTable(reinstate, flags, "The table on the cold server that has the rows")->required();
  AddSafety(reinstate, flags);

  CLI::App& relink =
      AddTieringCommand(parent, flags, Command::kRelink, "relink",
                        "Reattach the cold rows or the holds of a table that was renamed");
  AddTables(relink, flags, false);
  AddFromTable(relink, flags,
               "Its old name; without this, the cold rows stay under their present name");
  AddSafety(relink, flags);
}

void AddPage(CLI::App& parent, Flags& flags) {
  tiering::PageRequest& request = flags.page;
  CLI::App& page = AddTieringCommand(parent, flags, Command::kPage, "page",
                                     "Show hot and cold rows a page at a time, newest first");
  AddTables(page, flags, false);
  AddColumnValues(page, "--key", request.key, "Only rows with this value; repeat for more columns");
  page.add_option("--limit", request.limit, "Rows per page")
      ->check(CLI::Range(std::size_t{1}, kMaxPageRows))
      ->capture_default_str();
  AddTime(page, "--from", request.from, "Only rows at or after this time");
  AddTime(page, "--to", request.to, "Only rows before this time");
  page.add_option("--cursor", request.cursor, "The next or previous cursor of another page");
  page.add_option("--time-column", flags.time_column,
                  "The column to order by, if it cannot be inferred from the table")
      ->type_name("COLUMN");
  AddTimeUnit(page, flags);
}

void AddVerify(CLI::App& parent, Flags& flags) {
  CLI::App& verify = AddTieringCommand(parent, flags, Command::kVerify, "verify",
                                       "Compare the cold rows with their checksums");
  AddTables(verify, flags, true);
  verify.add_flag("--accept", flags.accept, "Make the ledger agree with the cold rows");
  AddSafety(verify, flags);
  verify.get_option("--execute")->needs("--accept");
  verify.callback([&flags] {
    if (flags.config.empty() && flags.tables.empty())
      throw CLI::RequiredError("A table or --config");
  });
}

void AddReports(CLI::App& parent, Flags& flags) {
  CLI::App& status =
      AddTieringCommand(parent, flags, Command::kStatus, "status",
                        "Show hot and cold periods; exit 1 if anything needs attention");
  status.get_option("--config")->required();
  AddTables(status, flags, true);
  AddTime(status, "--now", flags.servers.now, "Report as if the server's clock showed this time");
  status.add_flag("--prometheus", flags.prometheus, "Print metrics in Prometheus's text format")
      ->excludes("--json");
  AddReplicas(status, flags);
  AddAllowTriggers(status, flags);

  AddReplicas(AddTieringCommand(parent, flags, Command::kDoctor, "doctor",
                                "Check the connection, privileges, engine, HBase and policy"),
              flags);
  AddTieringCommand(parent, flags, Command::kInit, "init",
                    "Print a policy for the partitioned tables")
      .add_option("database", flags.databases, "Only these databases")
      ->type_name("DB");
}

void AddHistory(CLI::App& parent, Flags& flags) {
  CLI::App* history =
      parent.add_subcommand("history", "Set up and check a replica that keeps every row");
  history->require_subcommand(1);
  CLI::App& setup =
      AddTieringCommand(*history, flags, Command::kSetUpHistory, "setup",
                        "Copy the hot server's tables to the cold one, and have it replicate");
  Add(setup, "--replication-defaults-file", "FILE",
      "The host, port, user and password by which the replica reaches the primary",
      [&flags](const std::string& path) { flags.replication_defaults_file = path; });
  AddExecute(setup, flags);
  AddTieringCommand(*history, flags, Command::kCheckHistory, "check",
                    "Exit 1 unless the cold server is keeping the hot one's history")
      .add_option("--max-lag", flags.servers.limits.max_lag_seconds,
                  "Seconds within which the replica must catch up")
      ->check(CLI::Range(0, 1'000'000))
      ->type_name("N")
      ->capture_default_str();
}

}  // namespace

void AddTieringCommands(CLI::App& app, Flags& flags) {
  // The connection flags are also accepted before the name of the command.
  AddConnection(app, flags, "");
  AddTier(app, flags);
  AddRotate(app, flags);
  AddArchive(app, flags);
  AddRestore(app, flags);
  AddRepairs(app, flags);
  AddPage(app, flags);
  AddVerify(app, flags);
  AddReports(app, flags);
  AddHistory(app, flags);
}

}  // namespace coldbase::cli
