// How the work of a command reports its steps, notes and progress, without printing anything
// itself.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::tiering {

// One change that a command makes, or would make with --execute.
struct Step {
  std::string action;                 // A fixed word, for JSON output.
  std::string subject;                // A partition, table, column or condition.
  std::string text;                   // An imperative, as "add partition p201701".
  std::optional<std::uint64_t> rows;  // In a dry run, an estimate.
};

// Receives the reports of a command as it runs.
class Observer {
 public:
  virtual ~Observer() = default;

  // The calls that follow are about this table.
  virtual void Begin(const std::string& table) = 0;
  // Reports a step that has been done or, in a dry run, that would be done.
  virtual void StepDone(const Step& step) = 0;
  virtual void Note(const std::string& text) = 0;
  // Reports an error after which the command goes on with other work.
  virtual void Failed(const Error& error) = 0;
  // `total` is an estimate, or zero if there is none.
  virtual void Progress(std::string_view work, std::uint64_t rows, std::uint64_t total) = 0;
};

}  // namespace coldbase::tiering
