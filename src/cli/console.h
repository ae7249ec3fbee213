// The command's terminal: steps, notes, errors, progress and the password prompt.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/servers/observer.h"

namespace coldbase::cli {

inline constexpr const char* kNothingToDo = "Nothing to do.\n";
inline constexpr const char* kOnlyPlanned = "Nothing was changed. Add --execute to do this.\n";

// Reads a password from the terminal, without echo. Returns an empty string if that fails.
std::string AskPassword();

// Prints steps on standard output, and notes, errors and progress on standard error. It also keeps
// them all as reports, for JSON output at the end.
class Console final : public tiering::Observer {
 public:
  struct Report {
    std::string table;
    std::vector<tiering::Step> steps;
    std::vector<std::string> notes;
    std::vector<std::string> errors;
  };

  // `prints_steps` is false for JSON output. With `planning`, which means a dry run, steps are
  // shown as "would ..." and not as done.
  Console(bool prints_steps, bool planning);

  void Begin(const std::string& table) override;
  void StepDone(const tiering::Step& step) override;
  void Note(const std::string& text) override;
  void Failed(const Error& error) override;
  void Progress(std::string_view work, std::uint64_t rows, std::uint64_t total) override;
  // Prints a last line if there was nothing to do, or if this was a dry run.
  void PrintSummary();
  // From now on, an error about a full disk gets advice on freeing a SQL server's disk. Only the
  // commands that write through a SQL server ask for that.
  void ExplainFullServerDisk() { explains_full_disk_ = true; }

  // One report for each table. The first has no table, and holds whatever came before any Begin.
  const std::vector<Report>& reports() const { return reports_; }
  bool failed() const;
  void ClearProgress();

 private:
  using Clock = std::chrono::steady_clock;

  void PrintMessage(std::string_view kind, const std::string& text);

  const bool prints_steps_;
  const bool planning_;
  const bool terminal_;
  bool explains_full_disk_ = false;
  std::vector<Report> reports_{1};
  std::string work_;
  Clock::time_point work_began_;
  std::uint64_t rows_at_start_ = 0;
  Clock::time_point last_shown_;
  bool progress_showing_ = false;
};

}  // namespace coldbase::cli
