#include "sql_client/values.h"

#include <fmt/core.h>

#include <charconv>

#include "base/text.h"

namespace coldbase::sql {
namespace {

void AppendNumber(std::string& out, std::string_view text) {
  if (IsNumber(text)) {
    out += text;
  } else {
    AppendQuoted(out, text);
  }
}

}  // namespace

bool IsNumber(std::string_view text) {
  double ignored = 0;
  const char* const last = text.data() + text.size();
  return !text.empty() && IsDigit(text.back()) &&
         std::from_chars(text.data(), last, ignored).ptr == last;
}

std::string ExactText(const Column& column, const std::string& operand) {
  switch (column.kind) {
    case Kind::kFloat:
      return operand + " * 1e0";
    case Kind::kTimestamp:
      return fmt::format("IF({0} IS NULL, NULL, IFNULL(UNIX_TIMESTAMP({0}), 0))", operand);
    case Kind::kBit:
      return fmt::format("CAST({} AS UNSIGNED)", operand);
    case Kind::kChoice:
      return fmt::format("CONCAT(CAST({0} AS UNSIGNED), ':', HEX({0}))", operand);
    default:
      return operand;
  }
}

std::string SelectList(const Columns& columns) {
  return Join(columns, ", ",
              [](const Column& column) { return ExactText(column, QuoteName(column.name)); });
}

std::string NameList(const Columns& columns) {
  return Join(columns, ",", [](const Column& column) { return QuoteName(column.name); });
}

// A SET is cast to unsigned, because the server otherwise compares it with a number as signed.
std::string Operand(const Column& column) {
  std::string name = QuoteName(column.name);
  if (column.compared_as_bytes) return fmt::format("CAST({} AS BINARY)", name);
  if (column.base_type == "set") return fmt::format("CAST({} AS UNSIGNED)", name);
  return name;
}

void AppendLiteral(std::string& out, const Column& column, Value value) {
  if (!value) {
    out += "NULL";
    return;
  }
  switch (column.kind) {
    case Kind::kInteger:
    case Kind::kDecimal:
    case Kind::kBit:
      AppendNumber(out, *value);
      break;
    case Kind::kFloat:
      AppendNumber(out, std::string(*value) + (Contains(*value, "e") ? "" : "e0"));
      break;
    case Kind::kChoice:
      AppendNumber(out, value->substr(0, value->find(':')));
      break;
    case Kind::kTimestamp:
      if (value->find_first_not_of("0.") == std::string_view::npos) {
        out += "'0000-00-00 00:00:00'";
      } else {
        // MariaDB 11.8 misses rows that it compares with a bare FROM_UNIXTIME, as in an IN list.
        AppendNumber(out += "CAST(FROM_UNIXTIME(", *value);
        out += ") AS DATETIME(6))";
      }
      break;
    case Kind::kText:
      AppendQuoted(out.append("_").append(column.character_set), *value);
      break;
    case Kind::kBytes:
      AppendQuoted(out += "_binary", *value);
      break;
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kAddress:
      AppendQuoted(out, *value);
      break;
  }
}

std::string Literal(const Column& column, Value value) {
  std::string literal;
  AppendLiteral(literal, column, value);
  return literal;
}

}  // namespace coldbase::sql
