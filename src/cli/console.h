#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/site/observer.h"

namespace coldbase::cli {

inline constexpr const char* kNothingToDo = "Nothing to do.\n";
inline constexpr const char* kOnlyPlanned = "Nothing was changed. Add --execute to do this.\n";

// On the terminal, without echo. Empty if it cannot be read.
std::string AskPassword();

// Shows what a command does: steps on standard output, unless they are to be JSON at the end, and
// notes, errors and progress on standard error.
class Console final : public tiering::Observer {
 public:
  struct Report {
    std::string table;
    std::vector<tiering::Step> steps;
    std::vector<std::string> notes;
    std::vector<std::string> errors;
  };

  // With `planning`, steps are shown as not done.
  Console(bool prints_steps, bool planning);

  void Begin(const std::string& table) override;
  void Did(const tiering::Step& step) override;
  void Note(const std::string& text) override;
  void Failed(const Error& error) override;
  void Progress(std::string_view work, std::uint64_t rows, std::uint64_t total) override;
  // Says if there was nothing to do, or that nothing was done.
  void Conclude();

  // The first has no table, and holds what came before any.
  const std::vector<Report>& reports() const { return reports_; }
  bool failed() const;
  void ClearProgress();

 private:
  using Clock = std::chrono::steady_clock;

  void Say(std::string_view kind, const std::string& text);

  const bool prints_steps_;
  const bool planning_;
  const bool terminal_;
  std::vector<Report> reports_{1};
  std::string work_;
  Clock::time_point work_began_;
  std::uint64_t rows_at_start_ = 0;
  Clock::time_point last_shown_;
  bool progress_showing_ = false;
};

}  // namespace coldbase::cli
