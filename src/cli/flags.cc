#include "cli/flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <iostream>

#include "base/text.h"
#include "cli/flag_helpers.h"
#include "cli/hbase_flags.h"
#include "cli/store_flags.h"

namespace coldbase::cli {
namespace {

constexpr std::size_t kMostPageRows = 1000;
constexpr const char* kSafety = "Safety";

CLI::Validator NotEmpty() {
  return {[](std::string& text) { return Trim(text).empty() ? "it is empty" : ""; }, ""};
}

struct Password {
  std::optional<std::string> given;
  bool ask = false;
};

// The parser never sees it, so that no message of its can repeat it. As for the mariadb client, it
// must be joined to its flag. Returns the other arguments, last first.
std::vector<std::string> TakePassword(int argc, char** argv, Password& password) {
  std::vector<std::string> others;
  for (char* const argument : std::span(argv, argc).subspan(1)) {
    const std::string_view text = argument;
    const std::size_t flag = text.starts_with("--password=") ? 11 : text.starts_with("-p") ? 2 : 0;
    if (text == "-p" || text == "--password") {
      password.ask = true;
    } else if (flag > 0) {
      password.given = text.substr(flag);
      std::memset(argument + flag, 'x', text.size() - flag);
    } else {
      others.emplace_back(text);
    }
  }
  std::ranges::reverse(others);
  return others;
}

class Parser {
 public:
  Parser() {
    app_.set_help_flag("--help", "Show this text");
    app_.set_version_flag("--version", "coldbase " COLDBASE_VERSION);
    app_.require_subcommand(0, 1);
    app_.fallthrough(false);
    AddConnection(app_, "");
    AddMoves();
    AddRestore();
    AddPage();
    AddReports();
    AddHistory();
    AddHBaseCommands(app_, flags_);
    AddStoreCommands(app_, flags_);
    // Only for the list of commands: it has a grammar of its own.
    app_.add_subcommand("import", "Copy rows into HBase, with Sqoop's command line")
        ->preparse_callback([](std::size_t /*arguments*/) {
          throw CLI::ValidationError("import must be the first word");
        });
  }

  std::variant<Flags, int> Parse(int argc, char** argv) {
    Password password;
    std::vector<std::string> arguments = TakePassword(argc, argv, password);
    try {
      app_.parse(arguments);
    } catch (const CLI::ExtrasError&) {
      // One of them may be a password under a mistyped flag.
      const auto flag = [](const std::string& extra) {
        return extra.starts_with("--") ? extra.substr(0, extra.find('=')) : "a value";
      };
      std::cerr << "Not expected: " << Join(app_.remaining(true), ", ", flag)
                << "\nRun with --help for more information.\n";
      return kExitUsage;
    } catch (const CLI::ParseError& error) {
      // --help and --version arrive here too, as errors whose status is 0.
      if (error.get_exit_code() == 0 || !password.ask)
        return app_.exit(error) == 0 ? kExitDone : kExitUsage;
      std::cerr << "Wrong usage, not shown as it may hold a password: write -pPASSWORD without a "
                   "space.\n";
      return kExitUsage;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kExitUsage;
    }
    if (password.ask) {
      const char* const typed = getpass("Enter password: ");  // NOLINT(concurrency-mt-unsafe)
      password.given = typed == nullptr ? "" : typed;
    }
    flags_.site.hot.password = password.given;
    return flags_;
  }

 private:
  static void AddTime(CLI::App& app, const std::string& name, std::optional<tiering::Time>& time,
                      const std::string& help) {
    Add(app, name, "TIME", help,
        [name, &time](const std::string& text) { time = OrThrow(name, tiering::ParseTime(text)); });
  }

  void AddConnection(CLI::App& app, const std::string& group) {
    AddLogin(app, flags_.site.hot, "The hot server", group);
    Add(app, "--cold-defaults-file", "FILE", "The option file of the cold server, if it is another",
        [this](const std::string& path) { flags_.site.cold = {.defaults_file = path}; })
        ->group(group);
    app.add_flag("--json", flags_.json, "Print JSON")->group(group.empty() ? "" : "Options");
  }

  void AddReplicas(CLI::App& app) {
    CLI::Option* named =
        app.add_option("--replica", flags_.site.replicas,
                       "A replica to check and wait for; connected ones are found anyway")
            ->type_name("HOST:PORT|FILE")
            ->allow_extra_args(false)
            ->group(kSafety);
    app.add_flag_callback(
           "--no-check-replicas", [this] { flags_.site.check_replicas = false; },
           "Neither check nor wait for replicas")
        ->group(kSafety)
        ->excludes(named);
  }

  void AddSafety(CLI::App& app) {
    tiering::Limits& limits = flags_.site.limits;
    const auto number = [&](const char* name, const char* help, double usual, double least,
                            auto take) {
      app.add_option_function<double>(name, take, help)
          ->check(CLI::Range(least, 1e6))
          ->default_str(std::to_string(std::lround(usual)))
          ->type_name("N")
          ->group(kSafety);
    };
    AddExecute(app, flags_);
    number("--lock-wait", "Seconds that the application may have to wait for a lock",
           limits.lock_wait.count() / 1e3, 0.1, [&limits](double seconds) {
             limits.lock_wait = std::chrono::milliseconds(std::lround(seconds * 1000));
           });
    number("--lock-retries", "Further tries for a lock", limits.lock_retries, 0,
           [&limits](double count) { limits.lock_retries = count; });
    number("--max-lag", "Pause while a replica is more seconds behind", limits.max_lag_seconds, 0,
           [&limits](double seconds) { limits.max_lag_seconds = seconds; });
    number("--max-load", "Pause while Threads_running is higher", limits.max_running_threads, 1,
           [&limits](double count) { limits.max_running_threads = count; });
    number("--max-pause", "Seconds to pause, or wait for another run, before giving up",
           limits.max_pause.count(), 0, [&limits](double seconds) {
             limits.max_pause = std::chrono::seconds(std::lround(seconds));
           });
    AddReplicas(app);
    app.add_flag("--allow-triggers", flags_.site.allow_triggers,
                 "Move rows though DELETE or INSERT triggers will fire")
        ->group(kSafety);
  }

  CLI::App& AddCommand(Command command, const char* name, const char* help,
                       CLI::App* parent = nullptr) {
    CLI::App& app = AddSubcommand(parent == nullptr ? app_ : *parent, flags_, command, name, help);
    if (command != Command::kInit)
      app.add_option("--config", flags_.config, "The policy")->type_name("FILE");
    AddConnection(app, kConnection);
    return app;
  }

  CLI::Option* AddTables(CLI::App& app, bool many) {
    const auto take = [this](const std::vector<std::string>& names) {
      for (const std::string& name : names)
        flags_.tables.push_back(OrThrow("table", sql::TableName::Parse(name)));
    };
    CLI::Option* option = app.add_option_function<std::vector<std::string>>(
                                 "table", take, many ? "Only these tables" : "The hot table")
                              ->type_name("DB.TABLE");
    return many ? option : option->required()->expected(1)->allow_extra_args(false);
  }

  CLI::Option* AddWhere(CLI::App& app, const char* help) {
    return app.add_option("--where", flags_.selection.condition, help)
        ->type_name("SQL")
        ->check(NotEmpty());
  }

  void AddMoves() {
    CLI::App& rotate = AddCommand(Command::kRotate, "rotate",
                                  "Add partitions, and move what has expired to cold storage");
    rotate.get_option("--config")->required();
    AddTables(rotate, true);
    AddTime(rotate, "--now", flags_.site.now, "Act as at this time of the server's");
    AddSafety(rotate);

    CLI::App& archive = AddCommand(Command::kArchive, "archive",
                                   "Move the rows that meet a condition to cold storage");
    AddTables(archive, false);
    AddWhere(archive, "The condition")->required();
    archive
        .add_option("--cold-key", flags_.cold.key, "The leading columns of a new cold table's key")
        ->type_name("COLUMNS")
        ->delimiter(',')
        ->allow_extra_args(false);
    archive
        .add_option_function<std::vector<std::string>>(
            "--cold-index",
            [this](const std::vector<std::string>& indexes) {
              flags_.cold.indexes.emplace();
              for (const std::string& index : indexes)
                flags_.cold.indexes->push_back(Split(index, ','));
            },
            "An index of the cold table, in place of the hot table's; repeat for more")
        ->type_name("COLUMNS")
        ->allow_extra_args(false);
    archive.add_option("--cold-options", flags_.cold.options, "Table options for a new cold table")
        ->type_name("SQL");
    archive.add_option("--time-column", flags_.time_column, "The column that gives a row's age")
        ->type_name("COLUMN");
    Add(archive, "--history", "replica", "Only remove the rows, once the history replica has them",
        [this](const std::string& /*place*/) { flags_.site.cold_is_replica = true; })
        ->check(CLI::IsMember({"replica"}, CLI::ignore_case).description(""))
        ->excludes("--cold-key", "--cold-index", "--cold-options");
    AddTime(archive, "--now", flags_.site.now, "The value of NOW() in the condition");
    AddSafety(archive);
  }

  void AddRestore() {
    for (CLI::App* app :
         {&AddCommand(Command::kRestore, "restore",
                      "Bring a partition, rows or a table back, and hold them hot"),
          &AddCommand(Command::kRelease, "release", "Let what was restored move again")}) {
      AddTables(*app, false);
      CLI::Option* where = AddWhere(*app, "The rows that meet this condition");
      app->add_option("--partition", flags_.selection.partition, "The rows that this partition had")
          ->type_name("NAME")
          ->check(NotEmpty())
          ->excludes(where);
      AddSafety(*app);
    }
  }

  void AddPage() {
    tiering::PageRequest& request = flags_.page;
    CLI::App& page =
        AddCommand(Command::kPage, "page", "Show hot and cold rows a page at a time, newest first");
    AddTables(page, false);
    page.add_option_function<std::vector<std::string>>(
            "--key",
            [&request](const std::vector<std::string>& pairs) {
              for (const std::string& pair : pairs) {
                const std::size_t equals = pair.find('=');
                if (equals == std::string::npos)
                  throw CLI::ValidationError("--key", "write COLUMN=VALUE");
                request.key.emplace_back(pair.substr(0, equals), pair.substr(equals + 1));
              }
            },
            "Only rows with this value; repeat for more columns")
        ->type_name("COLUMN=VALUE")
        ->allow_extra_args(false);
    page.add_option("--limit", request.limit, "Rows to a page")
        ->check(CLI::Range(std::size_t{1}, kMostPageRows))
        ->capture_default_str();
    AddTime(page, "--from", request.from, "Only rows at or after this time");
    AddTime(page, "--to", request.to, "Only rows before this time");
    page.add_option("--cursor", request.cursor, "The next or previous cursor of another page");
    page.add_option("--time-column", flags_.time_column,
                    "The column to order by, if the table does not show it")
        ->type_name("COLUMN");
  }

  void AddReports() {
    CLI::App& verify =
        AddCommand(Command::kVerify, "verify", "Compare the cold rows with the ledger");
    AddTables(verify, true);
    verify.add_flag("--accept", flags_.accept, "Make the ledger agree with the cold rows");
    AddSafety(verify);
    verify.get_option("--execute")->needs("--accept");
    verify.callback([this] {
      if (flags_.config.empty() && flags_.tables.empty())
        throw CLI::RequiredError("A table or --config");
    });

    CLI::App& status = AddCommand(Command::kStatus, "status",
                                  "Show hot and cold periods; exit 1 if rotation is overdue");
    status.get_option("--config")->required();
    AddTables(status, true);
    AddTime(status, "--now", flags_.site.now, "Judge as at this time of the server's");
    status.add_flag("--prometheus", flags_.prometheus, "Print metrics in Prometheus's text format")
        ->excludes("--json");

    AddReplicas(AddCommand(Command::kDoctor, "doctor",
                           "Check the connection, privileges, engine, HBase and policy"));
    AddCommand(Command::kInit, "init", "Print a policy for the partitioned tables")
        .add_option("database", flags_.databases, "Only these databases")
        ->type_name("DB");
  }

  void AddHistory() {
    CLI::App* history =
        app_.add_subcommand("history", "Set up and check a replica that keeps every row");
    history->require_subcommand(1);
    CLI::App& setup =
        AddCommand(Command::kSetUpHistory, "setup",
                   "Copy the hot server's tables to the cold one, and have it replicate", history);
    Add(setup, "--replication-defaults-file", "FILE",
        "The host, port, user and password by which the replica reaches the primary",
        [this](const std::string& path) { flags_.replication_defaults_file = path; });
    AddExecute(setup, flags_);
    AddCommand(Command::kCheckHistory, "check",
               "Exit 1 unless the cold server is keeping the hot one's history", history)
        .add_option("--max-lag", flags_.site.limits.max_lag_seconds,
                    "Seconds in which it must catch up")
        ->check(CLI::Range(0, 1'000'000))
        ->type_name("N")
        ->capture_default_str();
  }

  CLI::App app_{"Keeps a MariaDB database small by holding its history in Apache HBase.",
                "coldbase"};
  Flags flags_;
};

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) { return Parser().Parse(argc, argv); }

}  // namespace coldbase::cli
