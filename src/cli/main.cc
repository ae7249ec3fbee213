// The `coldbase` command: from flags to the work, and from its result to the exit status.
#include <csignal>
#include <iostream>
#include <span>

#include "base/guard.h"
#include "base/interrupt.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/hbase_commands.h"
#include "cli/import_command.h"
#include "cli/json_output.h"
#include "cli/store_commands.h"
#include "cli/tiering_commands.h"

namespace coldbase::cli {
namespace {

// Returns false if the command failed and has already reported why.
Result<bool> Run(Flags& flags, Console& console) {
  if (!flags.hbase.uri.empty()) {
    CB_TRY(RunOnHBase(flags));
    return true;
  }
  CatchInterrupts();
  if (IsStoreCommand(flags.command)) {
    CB_TRY(RunOnStore(flags, console));
    return true;
  }
  return RunTiering(flags, console);
}

int Main(int argc, char** argv) {
  // If the output is piped to a program that exits, SIGPIPE must not kill a move halfway.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const std::span<char*> arguments = std::span(argv, argc).subspan(1);
  if (IsImport(arguments)) return RunImport(arguments);
  auto parsed = ParseFlags(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  auto& flags = std::get<Flags>(parsed);

  const bool changes = flags.command != Command::kVerify || flags.accept;
  Console console(!flags.json, changes && !flags.servers.execute);
  const Result<bool> succeeded = CatchExceptions([&] { return Run(flags, console); });
  if (!succeeded) console.Failed(succeeded.error());
  if (!succeeded && flags.json) std::cout << AsJson(succeeded.error());
  return succeeded.value_or(false) && std::cout.flush() ? kExitDone : kExitFailed;
}

}  // namespace
}  // namespace coldbase::cli

int main(int argc, char** argv) { return coldbase::cli::Main(argc, argv); }
