#include "cli/text_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "cli/text.h"

namespace coldbase::cli {
namespace {

using tiering::PeriodStatus;
using tiering::TableStatus;

// If a table has more periods than this, adjacent periods in the same state share a line.
constexpr std::size_t kMaxPeriodLines = 40;
constexpr std::size_t kBarWidth = 20;

std::vector<PeriodStatus> Condensed(const std::vector<PeriodStatus>& periods) {
  if (periods.size() <= kMaxPeriodLines) return periods;
  std::vector<PeriodStatus> groups;
  std::string first_name;
  for (const PeriodStatus& period : periods) {
    if (groups.empty() || groups.back().state != period.state || !groups.back().start) {
      groups.push_back(period);
      first_name = period.name;
      continue;
    }
    PeriodStatus& group = groups.back();
    group.name = first_name + " to " + period.name;
    group.end = period.end;
    group.rows += period.rows;
    group.bytes += period.bytes;
  }
  return groups;
}

std::string RowsText(const PeriodStatus& period) {
  const std::string rows = FormatCount(period.rows, "row");
  if (period.figure == tiering::RowFigure::kAtRetirement) return rows + " when retired";
  return (period.figure == tiering::RowFigure::kAtLeast ? "at least " : "") + rows;
}

std::string SizeText(const PeriodStatus& period) {
  return (period.figure == tiering::RowFigure::kCurrent ? "" : "about ") + FormatSize(period.bytes);
}

std::string Timeline(const TableStatus& table) {
  const std::vector<PeriodStatus> periods = Condensed(table.periods);
  std::uint64_t most = 1;
  for (const PeriodStatus& period : periods) most = std::max(most, period.rows);
  std::vector<Cells> lines;
  for (const PeriodStatus& period : periods) {
    std::string bar;
    for (std::uint64_t i = 0; i * most < period.rows * kBarWidth; ++i)
      bar += period.state == "cold" ? "░" : "█";
    lines.push_back({period.start ? tiering::ShowTime(*period.start) : "", period.name,
                     period.state, RowsText(period), SizeText(period), bar});
  }
  return Aligned(std::move(lines), "  ");
}

std::string StatusText(const TableStatus& table) {
  std::string text = fmt::format("{}: {}\n", Printable(table.name),
                                 table.failing()         ? "error"
                                 : table.overdue.empty() ? "ok"
                                                         : "overdue");
  text += Timeline(table);
  std::vector<Cells> facts{{"hot:", fmt::format("about {}, {}", FormatCount(table.hot_rows, "row"),
                                                FormatSize(table.hot_bytes))},
                           {"cold:", fmt::format("{}, {}", FormatCount(table.cold_rows, "row"),
                                                 FormatSize(table.cold_bytes))},
                           {"saved:", FormatSize(table.saved_bytes)}};
  if (table.reusable_bytes > 0) {
    facts.push_back({"reusable:", fmt::format("up to {}, still in the table's file; InnoDB reuses "
                                              "it, and OPTIMIZE TABLE gives it back to the disk",
                                              FormatSize(table.reusable_bytes))});
  }
  if (table.error) facts = {{"error:", table.error->message}};
  if (table.headroom_seconds)
    facts.push_back({"headroom:",
                     *table.headroom_seconds > 0 ? ShowDuration(*table.headroom_seconds) : "none"});
  if (table.waiting_rows) facts.push_back({"waiting:", FormatCount(*table.waiting_rows, "row")});
  for (const std::string& hold : table.holds) facts.push_back({"held:", hold});
  for (const std::string& reason : table.overdue) facts.push_back({"overdue:", reason});
  for (const std::string& problem : table.problems) facts.push_back({"error:", problem});
  return text + Aligned(std::move(facts), "  ");
}

std::string Label(std::string_view text) {
  std::string label;
  for (const char letter : text) {
    if (letter == '\\' || letter == '"' || letter == '\n') label += '\\';
    label += letter == '\n' ? 'n' : letter;
  }
  return label;
}

}  // namespace

std::string AsText(const tiering::Page& page) {
  std::vector<Cells> lines(1);
  for (const sql::Column& column : page.columns) lines.front().push_back(column.name);
  for (const sql::Record& row : page.rows) {
    Cells& cells = lines.emplace_back();
    for (const sql::Value& value : row.values()) cells.emplace_back(value.value_or("NULL"));
  }
  std::string text = Aligned(std::move(lines));
  if (page.next) text += "next: " + *page.next + '\n';
  if (page.previous) text += "previous: " + *page.previous + '\n';
  return text;
}

std::string AsText(const std::vector<TableStatus>& tables) {
  return Join(tables, "\n", StatusText);
}

std::string AsText(const std::vector<tiering::Finding>& findings) {
  std::vector<Cells> lines;
  lines.reserve(findings.size());
  for (const tiering::Finding& one : findings)
    lines.push_back({one.ok ? "ok" : "FAILED", one.check, one.text});
  return Aligned(std::move(lines));
}

std::string AsMetrics(const std::vector<TableStatus>& tables) {
  using Value = std::optional<std::int64_t>;
  std::string text;
  const auto gauge = [&](std::string_view name, std::string_view help,
                         const std::function<Value(const TableStatus&)>& read) {
    text += fmt::format("# HELP coldbase_{0} {1}\n# TYPE coldbase_{0} gauge\n", name, help);
    for (const TableStatus& table : tables) {
      const Value value = table.error && name != "status_error" ? std::nullopt : read(table);
      if (value)
        text += fmt::format("coldbase_{}{{table=\"{}\"}} {}\n", name, Label(table.name), *value);
    }
  };
  gauge(
      "status_error",
      "1 if the table could not be examined, or its store, cold rows, views or next rotation fail.",
      [](auto& table) { return table.failing() ? 1 : 0; });
  gauge("rotation_overdue", "1 if rotation is overdue.",
        [](auto& table) { return table.overdue.empty() ? 0 : 1; });
  gauge("headroom_seconds", "Time until a new row has no period of its own.",
        &TableStatus::headroom_seconds);
  gauge("hot_rows", "Estimated rows in the hot table.", &TableStatus::hot_rows);
  gauge("hot_bytes", "Size of the hot table.", &TableStatus::hot_bytes);
  gauge("cold_rows", "Rows in cold storage.", &TableStatus::cold_rows);
  gauge("cold_bytes", "Size in cold storage.", &TableStatus::cold_bytes);
  gauge("saved_bytes", "What the cold rows took when hot, less what they take now.",
        &TableStatus::saved_bytes);
  gauge("waiting_rows", "Hot rows that the next rotation will move.", &TableStatus::waiting_rows);
  gauge("holds", "Restores that have not been released.",
        [](auto& table) { return table.holds.size(); });
  return text;
}

}  // namespace coldbase::cli
