#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::tiering {

struct Step {
  std::string action;                 // A fixed word, for programs.
  std::string subject;                // A partition, table, column or condition.
  std::string text;                   // An order, as "add partition p201701".
  std::optional<std::uint64_t> rows;  // In a plan, an estimate.
};

// Hears what a command does.
class Observer {
 public:
  virtual ~Observer() = default;

  // What follows is about this table.
  virtual void Begin(const std::string& table) = 0;
  // A step that has been done or, without --execute, would be.
  virtual void Did(const Step& step) = 0;
  virtual void Note(const std::string& text) = 0;
  virtual void Failed(const Error& error) = 0;
  // `total` is an estimate, or zero.
  virtual void Progress(std::string_view work, std::uint64_t rows, std::uint64_t total) = 0;
};

}  // namespace coldbase::tiering
