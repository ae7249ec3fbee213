#include "import/increment.h"

#include <fmt/format.h>

#include "base/text.h"
#include "import/cell_text.h"
#include "sql_client/values.h"

namespace coldbase::imports {
namespace {

// Returns --last-value as an SQL literal. Refuses a value that the server would misread.
Result<std::string> LastValueLiteral(sql::Connection& server, const std::string& given,
                                     bool temporal) {
  const std::string_view text = Trim(given);
  if (!temporal) {
    if (sql::IsNumber(text)) return std::string(text);
    return cells::Invalid(
        fmt::format("--last-value '{}' is no number, and the check column is one", given));
  }
  std::string literal = fmt::format("CAST('{}' AS DATETIME(6))", text);
  if (text.size() >= 8 && text[4] == '-' &&
      text.find_first_not_of("0123456789-:. T") == std::string_view::npos) {
    CB_ASSIGN(const std::string read, server.Text("SELECT " + literal));
    if (!read.empty() && server.warning_count() == 0) return literal;
  }
  return cells::Invalid(
      fmt::format("--last-value '{}' is no time; write it as 2016-01-13 05:00:50", given));
}

Status CheckColumn(const Source& source, const sql::ResultColumn& column, bool appends) {
  using enum sql::ResultColumn::Type;
  const bool number = column.type == kTiny || column.type == kInteger || column.type == kDecimal ||
                      column.type == kDouble;
  if (column.type != kDate && column.type != kDateTime && !(appends && number)) {
    return cells::Invalid(fmt::format("--check-column `{}` must be {}", column.label,
                                      appends ? "an exact number or a time" : "a date or a time"));
  }
  if (source.is_query() && !IsTableColumn(column)) {
    return cells::Invalid(
        fmt::format("--check-column `{}` is an expression or an alias, which $CONDITIONS cannot "
                    "test; put the query into a view",
                    column.label));
  }
  return {};
}

// Returns the comparison that selects the rows added since `last`. It errs towards selecting too
// many, because importing a row twice is harmless.
Result<std::string> Since(sql::Connection& server, const Increment& increment,
                          sql::ResultColumn::Type type, const std::string& last) {
  const char* const above = increment.mode == Increment::Mode::kAppend ? ">" : ">=";
  if (type != sql::ResultColumn::Type::kDate && type != sql::ResultColumn::Type::kDateTime) {
    // Subtract a DECIMAL, so that an unsigned value cannot underflow.
    return increment.overlap == 0 ? fmt::format("{} {}", above, last)
                                  : fmt::format("{} {} - {}.0", above, last, increment.overlap);
  }
  constexpr std::uint64_t kRepeatedSeconds = 7200;
  CB_ASSIGN(const bool repeats, IsNearClockChange(server, last));
  const std::string start = fmt::format("{} - INTERVAL {} SECOND", last,
                                        increment.overlap + (repeats ? kRepeatedSeconds : 0));
  // For a DATE, include the last day again, since more rows may have been added on that day.
  return type == sql::ResultColumn::Type::kDate ? fmt::format(">= DATE({})", start)
                                                : fmt::format("{} {}", above, start);
}

Status NoteNulls(sql::Connection& server, const Source& source, const std::string& inner,
                 const std::string& label, const Listener& listener) {
  CB_ASSIGN(const bool has_nulls,
            server.HasRows(source.Aggregate("1", fmt::format("AND {} IS NULL", inner))));
  if (has_nulls)
    listener.note(fmt::format(
        "rows whose `{}` is NULL are imported only by a run without --last-value", label));
  return {};
}

}  // namespace

Result<std::optional<std::string>> NarrowToIncrement(sql::Connection& server,
                                                     const Increment& increment, Source& source,
                                                     const Listener& listener) {
  using enum sql::ResultColumn::Type;
  CB_ASSIGN(const sql::ResultColumn column,
            source.Find(server, increment.column, "--check-column"));
  const bool appends = increment.mode == Increment::Mode::kAppend;
  CB_TRY(CheckColumn(source, column, appends));
  const bool temporal = column.type == kDate || column.type == kDateTime;
  const std::string name = source.NameInCondition(increment.column);
  const std::string inner = source.NameInAggregate(increment.column);
  std::string last;
  std::string after_last;
  if (increment.last_value) {
    CB_ASSIGN(last, LastValueLiteral(server, *increment.last_value, temporal));
    CB_ASSIGN(const std::string since, Since(server, increment, column.type, last));
    CB_TRY(NoteNulls(server, source, inner, column.label, listener));
    after_last = fmt::format("{} {}", name, since);
    // Narrow before finding the end of the range. Otherwise a query with a LIMIT would keep
    // returning its first rows, and never advance.
    source.Narrow(after_last);
  }
  CB_ASSIGN(const std::string end,
            server.Text(appends ? source.Aggregate(fmt::format("MAX({})", inner))
                                : "SELECT CURRENT_TIMESTAMP"));
  const std::string end_literal = end.empty() ? "NULL"
                                  : temporal  ? fmt::format("CAST('{}' AS DATETIME(6))", end)
                                              : end;
  const std::string before_end = fmt::format("{} {} {}", name, appends ? "<=" : "<", end_literal);
  std::string scratch;
  std::optional<std::string> next;
  if (!end.empty()) next = column.type == kDateTime || !appends ? JavaTimestamp(end, scratch) : end;
  if (!increment.last_value) {
    source.Narrow(fmt::format("{} OR {} IS NULL", before_end, name));
    return next;
  }
  CB_ASSIGN(const std::int64_t advances,
            server.Number(fmt::format("SELECT {} >= {}", end_literal, last)));
  source.Narrow(fmt::format("{} AND {}", before_end, after_last));
  return advances != 0 ? next : increment.last_value;
}

}  // namespace coldbase::imports
