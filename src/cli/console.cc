#include "cli/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "base/text.h"
#include "cli/text.h"
#include "tiering/servers/disk_space.h"

namespace coldbase::cli {
namespace {

constexpr std::chrono::milliseconds kTerminalInterval(250);
constexpr std::chrono::milliseconds kLogInterval(5000);

}  // namespace

std::string AskPassword() {
  const char* const typed = getpass("Enter password: ");  // NOLINT(concurrency-mt-unsafe)
  return typed == nullptr ? "" : typed;
}

Console::Console(bool prints_steps, bool planning)
    : prints_steps_(prints_steps), planning_(planning), terminal_(isatty(STDERR_FILENO) != 0) {}

void Console::Begin(const std::string& table) { reports_.push_back({table}); }

void Console::StepDone(const tiering::Step& step) {
  reports_.back().steps.push_back(step);
  work_.clear();
  ClearProgress();
  if (!prints_steps_) return;
  const bool estimate = planning_ && step.action == "retire_partition";
  const std::string rows =
      step.rows ? fmt::format(" ({}{})", estimate ? "about " : "", FormatCount(*step.rows, "row"))
                : "";
  std::cout << Printable(fmt::format("{}: {} {}{}", reports_.back().table,
                                     planning_ ? "would" : "done:", step.text, rows))
            << '\n'
            << std::flush;
}

void Console::PrintMessage(std::string_view kind, const std::string& text) {
  ClearProgress();
  const std::string& table = reports_.back().table;
  std::cerr << Printable(fmt::format("{}: {}{}", table.empty() ? "coldbase" : table, kind, text))
            << '\n';
}

void Console::Note(const std::string& text) {
  reports_.back().notes.push_back(text);
  PrintMessage("", text);
}

void Console::Failed(const Error& error) {
  const std::string message =
      explains_full_disk_ ? tiering::ExplainOutOfSpace(error).message : error.message;
  reports_.back().errors.push_back(message);
  PrintMessage("error: ", message);
}

bool Console::failed() const {
  return std::ranges::any_of(reports_, [](const Report& report) { return !report.errors.empty(); });
}

void Console::Progress(std::string_view work, std::uint64_t rows, std::uint64_t total) {
  const Clock::time_point now = Clock::now();
  if (work != work_ || rows < rows_at_start_) {
    work_ = work;
    rows_at_start_ = rows;
    work_began_ = last_shown_ = now;
  }
  if (now - last_shown_ < (terminal_ ? kTerminalInterval : kLogInterval)) return;
  last_shown_ = now;
  const double rate =
      (rows - rows_at_start_) / std::chrono::duration<double>(now - work_began_).count();
  std::string line =
      fmt::format("{}: {}, {} a second", work, FormatCount(rows, "row"), FormatCount(rate, "row"));
  if (total > rows && rate > 0)
    line += fmt::format(", about {} left", ShowDuration((total - rows) / rate));
  ClearProgress();
  std::cerr << Printable(line) << (terminal_ ? "" : "\n") << std::flush;
  progress_showing_ = terminal_;
}

void Console::ClearProgress() {
  if (std::exchange(progress_showing_, false)) std::cerr << "\r\x1b[K" << std::flush;
}

void Console::PrintSummary() {
  ClearProgress();
  if (!prints_steps_) return;
  if (std::ranges::all_of(reports_, [](const Report& report) { return report.steps.empty(); })) {
    if (!failed()) std::cout << kNothingToDo;
  } else if (planning_) {
    std::cout << kOnlyPlanned;
  }
}

}  // namespace coldbase::cli
