// The `coldbase` command: flags and exit status.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

namespace {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

int Run(int argc, char** argv) {
  CLI::App app("Keeps a MariaDB database small by holding its history in Apache HBase.",
               "coldbase");
  app.set_version_flag("--version", "coldbase " COLDBASE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    // --help and --version arrive here too, as errors whose status is 0.
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }
  std::cerr << app.help();
  return kExitUsage;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "coldbase: " << error.what() << '\n';
    return kExitFailed;
  }
}
