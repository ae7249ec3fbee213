// `coldbase status`, which reports for monitoring what is hot, cold, overdue or broken.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tiering/plan/policy.h"
#include "tiering/servers/servers.h"

namespace coldbase::tiering {

// Counting a tiered table's cold rows by period would take a scan, so status gives what it knows.
enum class RowFigure : std::uint8_t { kCurrent, kAtRetirement, kAtLeast };

struct PeriodStatus {
  std::string name;
  std::string state;          // cold, moving, due, held, hot, future or catch-all.
  std::optional<Time> start;  // `start` and `end` are civil times.
  std::optional<Time> end;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;                 // For a cold period, its share of the cold table's size.
  RowFigure figure = RowFigure::kCurrent;  // What `rows` means.
};

// The figures for hot rows are the server's estimates.
struct TableStatus {
  std::string name;
  std::vector<PeriodStatus> periods;  // In order of time.
  std::uint64_t hot_rows = 0;
  std::uint64_t hot_bytes = 0;
  std::uint64_t cold_rows = 0;
  std::uint64_t cold_bytes = 0;
  std::int64_t saved_bytes = 0;  // What the cold rows took when hot, less what they take now.
  // The space that a tiered table's cold rows have left in its files. It does not count as saved.
  std::uint64_t reusable_bytes = 0;
  std::optional<std::int64_t> headroom_seconds;  // Until a new row has no period of its own.
  std::optional<std::uint64_t> waiting_rows;     // Hot rows that the next run will move.
  std::vector<std::string> holds;
  std::vector<std::string> overdue;  // A message for each thing that a run should have done by now.
  // What else is wrong: with the store, the cold rows, the views or the next rotation.
  std::vector<std::string> problems;
  std::optional<Error> error;  // If set, the other members may be incomplete.

  bool failing() const { return error || !problems.empty(); }
  bool ok() const { return overdue.empty() && !failing(); }
};

// Fails only if the hot server cannot be used at all. The only change that it makes is a temporary
// table.
Result<std::vector<TableStatus>> StatusOf(ServerOptions options, std::vector<TablePolicy> tables);

}  // namespace coldbase::tiering
