#include "cli/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>
#include <iostream>
#include <optional>
#include <span>

#include "base/text.h"
#include "cli/console.h"
#include "cli/hbase_flags.h"
#include "cli/store_flags.h"
#include "cli/text.h"
#include "cli/tiering_flags.h"

namespace coldbase::cli {
namespace {

struct Password {
  std::optional<std::string> given;
  bool ask = false;
};

// Takes the password out of the arguments before the parser sees them, so that no error message can
// quote it. As with the mariadb client, the password must be joined to its flag. Returns the other
// arguments in reverse order, as CLI11 expects.
std::vector<std::string> TakePassword(int argc, char** argv, Password& password) {
  std::vector<std::string> others;
  for (char* const argument : std::span(argv, argc).subspan(1)) {
    const std::string_view text = argument;
    // The value of --where can start with -p too, as in `-price > 0`.
    const bool condition = !others.empty() && others.back() == "--where";
    const std::size_t flag = text.starts_with("--password=") ? 11 : text.starts_with("-p") ? 2 : 0;
    if (text == "-p" || text == "--password") {
      password.ask = true;
    } else if (flag > 0 && !condition) {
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
    AddTieringCommands(app_, flags_);
    AddHBaseCommands(app_, flags_);
    AddStoreCommands(app_, flags_);
    // `import` has its own parser, which main calls. It is added here only to appear in the help.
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
      // The first word cannot be a flag's value, so it may be shown.
      const std::string_view first = std::span(argv, argc)[1];
      if (app_.get_subcommands().empty() && !first.starts_with('-')) {
        std::cerr << "Unknown command: " << Printable(std::string(first))
                  << "\nRun with --help for the list of commands.\n";
        return kExitUsage;
      }
      if (NamesSecondTable()) {
        std::cerr << "coldbase " << app_.get_subcommands().front()->get_name()
                  << " takes one table; run it once for each.\n";
        return kExitUsage;
      }
      // The unexpected values are not shown, because one may be a password after a mistyped flag.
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
    if (password.ask) password.given = AskPassword();
    flags_.servers.hot.password = password.given;
    return flags_;
  }

 private:
  bool NamesSecondTable() const {
    const auto is_table = [](const std::string& extra) {
      return !extra.starts_with('-') && sql::TableName::Parse(extra).has_value();
    };
    return !flags_.tables.empty() && std::ranges::all_of(app_.remaining(true), is_table);
  }

  CLI::App app_{"Keeps a MariaDB database small by holding its history in Apache HBase.",
                "coldbase"};
  Flags flags_;
};

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) { return Parser().Parse(argc, argv); }

}  // namespace coldbase::cli
