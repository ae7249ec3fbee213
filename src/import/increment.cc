#include "import/increment.h"

#include <fmt/format.h>

#include "base/text.h"
#include "import/cell_text.h"
#include "sql/values.h"

namespace coldbase::imports {
namespace {

// As SQL. A value that the server would read as something else is refused.
Result<std::string> LastValueLiteral(sql::Connection& server, const std::string& given,
                                     bool temporal) {
  const std::string_view text = Trim(given);
  if (!temporal) {
    if (sql::IsNumber(text)) return std::string(text);
    return cells::Invalid(
        fmt::format("--last-value '{}' is no number, and the check column is one", given));
  }
  const std::string literal = fmt::format("CAST('{}' AS DATETIME(6))", text);
  if (text.size() >= 8 && text[4] == '-' &&
      text.find_first_not_of("0123456789-:. T") == std::string_view::npos) {
    CB_ASSIGN(const std::string read, server.Text("SELECT " + literal));
    if (!read.empty() && server.warning_count() == 0) return literal;
  }
  return cells::Invalid(
      fmt::format("--last-value '{}' is no time; write it as 2016-01-13 05:00:50", given));
}

}  // namespace

Result<std::optional<std::string>> NarrowToIncrement(sql::Connection& server,
                                                     const Increment& increment, Source& source) {
  using enum sql::ResultColumn::Type;
  CB_ASSIGN(const sql::ResultColumn column,
            source.Find(server, increment.column, "--check-column"));
  const bool appends = increment.mode == Increment::Mode::kAppend;
  const bool temporal = column.type == kDate || column.type == kDateTime;
  if (!temporal && !(appends && (column.type == kTiny || column.type == kInteger ||
                                 column.type == kDecimal || column.type == kDouble))) {
    return cells::Invalid(fmt::format("--check-column `{}` must be {}", increment.column,
                                      appends ? "an exact number or a time" : "a date or a time"));
  }
  const std::string name = source.Outer(increment.column);
  CB_ASSIGN(const std::string end,
            server.Text(appends ? source.AggregateAll(
                                      fmt::format("MAX({})", source.Inner(increment.column)))
                                : "SELECT CURRENT_TIMESTAMP"));
  if (end.empty()) {
    source.Narrow("1 = 0");
    return increment.last_value;
  }
  const std::string end_literal = temporal ? fmt::format("CAST('{}' AS DATETIME(6))", end) : end;
  std::string condition = fmt::format("{} {} {}", name, appends ? "<=" : "<", end_literal);
  std::string scratch;
  std::string next(column.type == kDateTime || !appends ? JavaTimestamp(end, scratch) : end);
  if (increment.last_value) {
    CB_ASSIGN(const std::string last, LastValueLiteral(server, *increment.last_value, temporal));
    // In decimals, where nothing wraps below zero.
    const std::string start = increment.overlap == 0 ? last
                              : temporal
                                  ? fmt::format("{} - INTERVAL {} SECOND", last, increment.overlap)
                                  : fmt::format("{} - {}.0", last, increment.overlap);
    condition += fmt::format(" AND {} {} {}", name, appends ? ">" : ">=", start);
    CB_ASSIGN(const std::int64_t behind,
              server.Number(fmt::format("SELECT {} < {}", end_literal, last)));
    if (behind != 0) next = *increment.last_value;
  }
  source.Narrow(condition);
  return next;
}

}  // namespace coldbase::imports
