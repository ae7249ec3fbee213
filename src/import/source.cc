#include "import/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/text.h"
#include "cells/design.h"

namespace coldbase::imports {
namespace {

using sql::QuoteName;
using sql::ResultColumn;

constexpr const char* kResultsInUtf8 = "SET character_set_results = utf8mb4";

// The parts of `table.column`, or else the whole as one name.
std::vector<std::string> NameParts(const std::string& name) {
  return sql::SplitNames(name, '.').value_or(std::vector<std::string>{name});
}

bool MayLackUnicode(const ResultColumn& column) {
  const std::string& set = column.character_set;
  const bool text =
      column.type == ResultColumn::Type::kText || column.type == ResultColumn::Type::kChoice;
  return text && !set.starts_with("utf") && set != "latin1" && set != "binary";
}

}  // namespace

Result<std::unique_ptr<sql::Connection>> Connect(const Server& server) {
  CB_ASSIGN(auto connection, sql::Connection::OpenWithServerDefaults(server.login));
  if (!server.session_variables.empty()) {
    const Status set = connection->Run("SET " + server.session_variables);
    if (!set) return WithContext("the URL's sessionVariables", set.error());
  }
  CB_TRY(connection->Run(kResultsInUtf8));
  CB_TRY(connection->Run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
  return connection;
}

Result<bool> IsNearClockChange(sql::Connection& server, std::string_view time) {
  CB_ASSIGN(const std::int64_t shifted,
            server.Number(fmt::format("SELECT UNIX_TIMESTAMP({0} + INTERVAL 1 DAY) - "
                                      "UNIX_TIMESTAMP({0} - INTERVAL 1 DAY) > 172800",
                                      time)));
  return shifted != 0;
}

bool IsTableColumn(const ResultColumn& column) {
  return !column.table.database.empty() && SameIgnoringCase(column.column, column.label);
}

Result<Source> Source::Describe(sql::Connection& server, const Job& job) {
  Source source(job);
  if (!source.is_query()) CB_TRY(source.ReadTable(server));
  CB_TRY(source.ReadColumns(server));
  std::vector<std::string> checks;
  source.select_list_ = Join(source.columns_, ", ", [&](const ResultColumn& column) {
    const std::string name = QuoteName(column.label);
    // The server silently sends a question mark for a character that it cannot convert, so compare
    // the counts of other characters before and after conversion.
    if (MayLackUnicode(column)) {
      checks.push_back(
          fmt::format("CHAR_LENGTH(REPLACE({0}, '?', '')) <> CHAR_LENGTH(REPLACE(CONVERT({0} USING "
                      "utf8mb4), '?', ''))",
                      name));
    }
    // The server rounds a FLOAT to six digits, and sends a BIT as either bytes or digits. Convert
    // them to DOUBLE and to an integer.
    const char* const widening = column.type == ResultColumn::Type::kFloat ? " * 1e0"
                                 : column.type == ResultColumn::Type::kBit ? " | 0"
                                                                           : "";
    source.rewrites_ |= *widening != '\0';
    return name + widening;
  });
  if (!checks.empty()) source.text_check_ = ", " + Join(checks, " OR ");
  return source;
}

Status Source::ReadTable(sql::Connection& server) {
  const std::string table = QuoteName(job_.table);
  CB_ASSIGN(const auto parts,
            server.Query(fmt::format("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'", table)));
  for (const sql::Record& part : parts)
    primary_key_.emplace_back(part.Named("Column_name").value_or(""));
  CB_ASSIGN(
      const auto invisible,
      server.Query(fmt::format("SHOW COLUMNS FROM {} WHERE Extra LIKE '%INVISIBLE%'", table)));
  for (const sql::Record& column : invisible)
    invisible_columns_ += ", " + QuoteName(column.Text(0));
  CB_ASSIGN(const auto facts, server.Query(fmt::format(
                                  "SELECT engine IN ('InnoDB', 'MyISAM', 'Aria', 'HBASE', "
                                  "'ROCKSDB'), table_rows FROM information_schema.tables "
                                  "WHERE table_schema = DATABASE() AND table_name = _utf8mb4 X'{}'",
                                  Hex(job_.table))));
  enforces_keys_ = facts.size() == 1 && facts.front().Number(0) != 0;
  table_rows_ = facts.empty() ? 0 : facts.front().Number(1);
  return {};
}

Status Source::ReadColumns(sql::Connection& server) {
  const std::string list =
      job_.columns.empty() ? "*" + invisible_columns_ : Join(job_.columns, ", ", QuoteName);
  // Turn conversion off, so that the metadata shows each column's own character set.
  CB_TRY(server.Run("SET character_set_results = NULL"));
  CB_ASSIGN(columns_,
            server.Columns(is_query() ? Query("(1 = 0)")
                                      : fmt::format("SELECT {} FROM {} WHERE {}", list,
                                                    QuoteName(job_.table), Conditions("1 = 0"))));
  CB_TRY(server.Run(kResultsInUtf8));
  if (columns_.empty()) return cells::Invalid("--query gives no columns; it must be a SELECT");
  std::set<std::string> labels;
  for (const ResultColumn& column : columns_) {
    if (labels.insert(Lower(column.label)).second && column.label != cells::kMarkerQualifier)
      continue;
    return cells::Invalid(fmt::format(
        "the name `{}` would be that of two cells; give each column its own with AS in --query",
        column.label));
  }
  return {};
}

std::string Source::Conditions(std::string_view slice) const {
  std::vector<std::string> all;
  // The newline ends any SQL comment in the user's condition.
  if (!job_.where.empty()) all.push_back(fmt::format("({}\n)", job_.where));
  for (const std::string_view condition : {std::string_view(filter_), slice}) {
    if (!condition.empty()) all.push_back(fmt::format("({})", condition));
  }
  return all.empty() ? "(1 = 1)" : fmt::format("({})", Join(all, " AND "));
}

std::string Source::Query(std::string_view conditions) const {
  std::string_view rest = job_.query;
  rest = rest.substr(0, rest.find_last_not_of("; \t\r\n") + 1);
  std::string query;
  for (std::size_t mark = 0; (mark = rest.find(kConditionsMark)) != std::string_view::npos;
       rest.remove_prefix(mark + kConditionsMark.size())) {
    query.append(rest.substr(0, mark)).append(conditions);
  }
  return query.append(rest) + '\n';
}

std::string Source::Select(std::string_view slice, bool with_primary_key) const {
  if (is_query()) {
    const std::string query = Query(Conditions(slice));
    return rewrites_ || checks_text()
               ? fmt::format("SELECT {}{} FROM ({}) AS t1", select_list_, text_check_, query)
               : query;
  }
  const std::string key =
      with_primary_key && !primary_key_.empty() ? ", " + Join(primary_key_, ", ", QuoteName) : "";
  return fmt::format("SELECT {}{}{} FROM {} WHERE {}", select_list_, text_check_, key,
                     QuoteName(job_.table), Conditions(slice));
}

std::string Source::Aggregate(std::string_view list, std::string_view rest) const {
  if (is_query())
    return fmt::format("SELECT {} FROM ({}) AS t1 WHERE 1 = 1 {}", list, Query(Conditions("")),
                       rest);
  return fmt::format("SELECT {} FROM {} WHERE {} {}", list, QuoteName(job_.table), Conditions(""),
                     rest);
}

std::string Source::NameInCondition(const std::string& name) const {
  return is_query() ? Join(NameParts(name), ".", QuoteName) : QuoteName(name);
}

std::string Source::NameInAggregate(const std::string& name) const {
  return QuoteName(is_query() ? NameParts(name).back() : name);
}

Result<std::size_t> Source::IndexOf(const std::string& name, std::string_view flag) const {
  for (const std::string& wanted : {name, NameParts(name).back()}) {
    const auto found = std::ranges::find_if(columns_, [&](const ResultColumn& column) {
      return SameIgnoringCase(column.label, wanted);
    });
    if (found != columns_.end()) return found - columns_.begin();
  }
  return cells::Invalid(fmt::format("{} names `{}`, which is not among the selected columns: {}",
                                    flag, name, Join(columns_, ", ", &ResultColumn::label)));
}

Result<ResultColumn> Source::Find(sql::Connection& server, const std::string& name,
                                  std::string_view flag) const {
  if (is_query()) {
    CB_ASSIGN(const std::size_t index, IndexOf(name, flag));
    return columns_[index];
  }
  const auto found = server.Columns(Aggregate(QuoteName(name), "LIMIT 0"));
  if (!found) return WithContext(flag, found.error());
  return found->front();
}

}  // namespace coldbase::imports
