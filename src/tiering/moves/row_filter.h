#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Which of the hot rows that meet a condition may leave: those that no restore holds, and that no
// foreign key refers to. Its SQL is for the site's reader.
struct RowFilter {
  // An empty condition takes every row.
  static Result<RowFilter> Of(History& history, const std::string& condition);

  // SQL for the rows that may leave.
  std::string Free() const;

  std::string wanted;      // The condition, without the rows that are held.
  std::string held;        // The condition, and held. Empty if nothing is held.
  std::string referenced;  // Empty if no foreign key leads here.
  std::vector<std::string> children;
  std::vector<std::string> parents;
};

// SQL for the hot rows that a restore holds by a condition. Empty if there are none.
std::string HeldRows(std::span<const Entry> holds);

// `condition` is one of a RowFilter's.
Result<std::int64_t> CountHotRows(History& history, const std::string& condition);

// Refuses a table with a trigger on `event`, unless triggers are allowed.
Status CheckTriggers(History& history, std::string_view event);

}  // namespace coldbase::tiering
