#include "cli/import_command.h"

#include <fmt/format.h>

#include <iostream>

#include "base/guard.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/import_flags.h"
#include "cli/json.h"
#include "cli/json_output.h"
#include "cli/text.h"
#include "import/run.h"

namespace coldbase::cli {
namespace {

// Everything but the CREATE TABLE is an SQL comment, so that the output can be piped into a client.
std::string ShowImport(const imports::Job& job, const imports::Outcome& outcome) {
  std::string text =
      "-- " +
      Printable(fmt::format("Imported {}{} into {}.", job.validate ? "and validated " : "",
                            FormatCount(outcome.rows, "row"), job.hbase_table.ToString())) +
      "\n";
  if (outcome.last_value)
    text += fmt::format("-- Next time, give --last-value '{}'\n", Printable(*outcome.last_value));
  return text + outcome.statement;
}

std::string ShowImportAsJson(const imports::Job& job, const imports::Outcome& outcome,
                             const Console& console) {
  return Dump({{"ok", true},
               {"hbase_table", job.hbase_table.ToString()},
               {"rows", outcome.rows},
               {"readers", outcome.readers},
               {"validated", job.validate},
               {"last_value", OrNull(outcome.last_value)},
               {"statement", outcome.statement},
               {"notes", console.reports().front().notes}});
}

}  // namespace

bool IsImport(std::span<char*> arguments) {
  const std::string_view first = arguments.empty() ? "" : arguments.front();
  return first == "import" || first.starts_with("--options-file");
}

int RunImport(std::span<char*> arguments) {
  Console console(false, false);
  Result<ImportFlags> flags = CatchExceptions([&] { return ParseImportFlags(arguments); });
  if (!flags) {
    console.Failed(flags.error());
    return kExitUsage;
  }
  if (flags->help) return std::cout << ImportHelp() << std::flush ? kExitDone : kExitFailed;
  imports::Job& job = flags->job;
  if (flags->ask_password) job.server.login.password = AskPassword();
  CatchInterrupts();
  for (const std::string& note : flags->notes) console.Note(note);
  const imports::Listener listener{[&](const std::string& note) { console.Note(note); },
                                   [&](std::uint64_t rows, std::uint64_t expected) {
                                     console.Progress("importing", rows, expected);
                                   }};
  const Result<imports::Outcome> outcome =
      CatchExceptions([&] { return imports::Run(job, listener); });
  console.ClearProgress();
  if (!outcome) {
    console.Failed(outcome.error());
    if (flags->json) std::cout << AsJson(outcome.error());
    return kExitFailed;
  }
  std::cout << (flags->json ? ShowImportAsJson(job, *outcome, console) : ShowImport(job, *outcome));
  return std::cout.flush() ? kExitDone : kExitFailed;
}

}  // namespace coldbase::cli
