#include "import/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
  CB_ASSIGN(auto connection, sql::Connection::OpenAsItIs(server.login));
  if (!server.session_variables.empty()) {
    const Status set = connection->Run("SET " + server.session_variables);
    if (!set) return Within("the URL's sessionVariables", set.error());
  }
  CB_TRY(connection->Run(kResultsInUtf8));
  CB_TRY(connection->Run("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"));
  return connection;
}

Result<Source> Source::Describe(sql::Connection& server, const Job& job) {
  Source source(job);
  CB_TRY(source.ReadColumns(server));
  if (!job.table.empty()) {
    CB_ASSIGN(const auto parts,
              server.Query(fmt::format("SHOW KEYS FROM {} WHERE Key_name = 'PRIMARY'",
                                       QuoteName(job.table))));
    for (const sql::Record& part : parts)
      source.primary_key_.emplace_back(part.Named("Column_name").value_or(""));
  }
  std::vector<std::string> checks;
  source.select_list_ = Join(source.columns_, ", ", [&](const ResultColumn& column) {
    const std::string name = QuoteName(column.label);
    // The server sends a question mark for what it cannot convert.
    if (MayLackUnicode(column)) {
      checks.push_back(
          fmt::format("CHAR_LENGTH(REPLACE({0}, '?', '')) <> CHAR_LENGTH(REPLACE(CONVERT({0} USING "
                      "utf8mb4), '?', ''))",
                      name));
    }
    // It shows a FLOAT to six digits, and a BIT as bytes or as digits.
    const char* const widening = column.type == ResultColumn::Type::kFloat ? " * 1e0"
                                 : column.type == ResultColumn::Type::kBit ? " | 0"
                                                                           : "";
    source.rewrites_ |= *widening != '\0';
    return name + widening;
  });
  if (!checks.empty()) source.text_check_ = ", " + Join(checks, " OR ");
  return source;
}

Status Source::ReadColumns(sql::Connection& server) {
  const std::string list = job_.columns.empty() ? "*" : Join(job_.columns, ", ", QuoteName);
  // So that each column shows its own character set.
  CB_TRY(server.Run("SET character_set_results = NULL"));
  CB_ASSIGN(columns_, server.Columns(job_.table.empty() ? Query("(1 = 0)")
                                                        : fmt::format("SELECT {} FROM {} WHERE {}",
                                                                      list, QuoteName(job_.table),
                                                                      Conditions("1 = 0"))));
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
  // The line end closes a comment.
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
  if (job_.table.empty()) {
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
  if (job_.table.empty())
    return fmt::format("SELECT {} FROM ({}) AS t1 WHERE 1 = 1 {}", list, Query(Conditions("")),
                       rest);
  return fmt::format("SELECT {} FROM {} WHERE {} {}", list, QuoteName(job_.table), Conditions(""),
                     rest);
}

std::string Source::AggregateAll(std::string_view list) const {
  return fmt::format(
      "SELECT {} FROM {}", list,
      job_.table.empty() ? fmt::format("({}) AS t1", Query("(1 = 1)")) : QuoteName(job_.table));
}

std::string Source::Outer(const std::string& name) const {
  return job_.table.empty() ? Join(NameParts(name), ".", QuoteName) : QuoteName(name);
}

std::string Source::Inner(const std::string& name) const {
  return QuoteName(job_.table.empty() ? NameParts(name).back() : name);
}

Result<std::size_t> Source::Place(const std::string& name, std::string_view flag) const {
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
  if (job_.table.empty()) {
    CB_ASSIGN(const std::size_t place, Place(name, flag));
    return columns_[place];
  }
  const auto found = server.Columns(AggregateAll(QuoteName(name)) + " LIMIT 0");
  if (!found) return Within(flag, found.error());
  return found->front();
}

}  // namespace coldbase::imports
