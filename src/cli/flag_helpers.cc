#include "cli/flag_helpers.h"

#include <cmath>
#include <cstdlib>

namespace coldbase::cli {

CLI::Validator NumberFrom(double least) {
  const CLI::Range range(least, 1e6);
  return {[range](std::string& text) -> std::string {
            return std::isnan(std::strtod(text.c_str(), nullptr)) ? "it is not a number"
                                                                  : range(text);
          },
          range.get_description()};
}

CLI::App& AddSubcommand(CLI::App& parent, Flags& flags, Command command, const char* name,
                        const char* help) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.preparse_callback([&flags, command](std::size_t /*arguments*/) { flags.command = command; });
  return app;
}

void AddLogin(CLI::App& app, sql::Login& login, const char* server, const std::string& group) {
  const auto text = [&](const char* name, const char* value, const char* help,
                        std::optional<std::string>& target) {
    return Add(app, name, value, help, [&target](const std::string& given) { target = given; })
        ->group(group);
  };
  CLI::Option* file =
      text("--defaults-file", "FILE", "Read only this option file", login.defaults_file);
  CLI::Option* none = app.add_flag("--no-defaults", login.no_defaults, "Read no option file")
                          ->group(group)
                          ->excludes(file);
  text("--defaults-extra-file", "FILE", "Read this option file too", login.defaults_extra_file)
      ->excludes(file, none);
  text("--defaults-group-suffix", "TEXT", "Also read the groups whose names end in this",
       login.defaults_group_suffix);
  text("-h,--host", "HOST", server, login.host);
  app.add_option("-P,--port", login.port, "Its port")->check(CLI::Range(1, 65535))->group(group);
  text("-S,--socket", "FILE", "Its socket", login.socket);
  text("-u,--user", "NAME", "The account", login.user);
  app.add_flag_callback(
         "-p,--password", [] {}, "Ask for the password, or give it as -pPASSWORD")
      ->group(group);
}

void AddTimeout(CLI::App& app, const std::function<void(std::chrono::milliseconds)>& take) {
  app.add_option_function<double>(
         "--timeout",
         [take](double seconds) { take(std::chrono::milliseconds(std::lround(seconds * 1000))); },
         "Seconds to wait for each answer from HBase")
      ->check(NumberFrom(0.1))
      ->default_str(std::to_string(HBaseFlags().timeout.count() / 1000))
      ->type_name("N")
      ->group(kConnection);
}

void AddExecute(CLI::App& app, Flags& flags) {
  app.add_flag("--execute", flags.servers.execute,
               "Make the changes, in place of printing the plan");
}

}  // namespace coldbase::cli
