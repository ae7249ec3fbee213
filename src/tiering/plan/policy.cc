#include "tiering/plan/policy.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/text.h"
#include "base/text_file.h"
#include "tiering/plan/name_pattern.h"

namespace coldbase::tiering {
namespace {

// The TOML parser limits the nesting of values but not of dotted keys, so a line with very many
// dots could overflow its stack.
constexpr std::ptrdiff_t kMaxDotsInLine = 200;

Failure Wrong(const toml::node& node, std::string_view what) {
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("line {}: {}", node.source().begin.line, what));
}

Result<std::string> Text(const toml::node& node, std::string_view key) {
  if (!node.is_string() || Trim(node.as_string()->get()).empty()) {
    return Wrong(node, fmt::format("`{}` takes text, in quotes", key));
  }
  return std::string(Trim(node.as_string()->get()));
}

// Reads a list of key parts, given as an array of strings or as one string with commas.
Result<std::vector<std::string>> Parts(const toml::node& node, std::string_view key) {
  if (!node.is_array()) {
    CB_ASSIGN(const std::string text, Text(node, key));
    return Contains(text, "`") ? std::vector{text} : Split(text, ',');
  }
  std::vector<std::string> parts;
  for (const toml::node& item : *node.as_array()) {
    CB_ASSIGN(parts.emplace_back(), Text(item, key));
  }
  if (parts.empty()) return Wrong(node, fmt::format("`{}` needs at least one column", key));
  return parts;
}

Status ReadSpan(const toml::node& node, std::string_view key, std::optional<Span>& span) {
  if (!node.is_string()) {
    return Wrong(node,
                 fmt::format("`{}` takes a number and a unit in quotes, as \"3 months\"", key));
  }
  const std::string text = Lower(Trim(node.as_string()->get()));
  if (key == "keep_cold" && (text == "forever" || text == "for ever")) return {};
  const Result<Span> parsed = Span::Parse(text);
  if (!parsed) return Wrong(node, fmt::format("`{}`: {}", key, parsed.error().message));
  span = *parsed;
  return {};
}

Result<std::string> Options(const toml::node& node) {
  if (!node.is_table()) return Text(node, "cold_options");
  std::vector<std::string> options;
  for (const auto& [name, value] : *node.as_table()) {
    std::string literal = value.value_or(false) ? "YES" : "NO";
    if (value.is_string()) {
      literal = sql::QuoteText(value.as_string()->get());
    } else if (value.is_integer()) {
      literal = std::to_string(value.as_integer()->get());
    } else if (!value.is_boolean()) {
      return Wrong(value, "a table option takes text, a whole number, true or false");
    }
    const bool word =
        Lower(name.str()).find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
    if (!word) return Wrong(value, fmt::format("`{}` is not a table option", name.str()));
    options.push_back(fmt::format("{}={}", name.str(), literal));
  }
  return Join(options, " ");
}

Status ReadColdValues(const toml::node& node, TablePolicy& table) {
  if (!node.is_table()) return Wrong(node, R"(`cold_values` takes a table, as { tax = "19" })");
  for (const auto& [column, value] : *node.as_table()) {
    if (!value.is_string() && !value.is_integer())
      return Wrong(value, "a value of `cold_values` is text in quotes, or a whole number");
    table.cold_values[std::string(column.str())] =
        value.is_string() ? value.as_string()->get() : std::to_string(value.as_integer()->get());
  }
  return {};
}

Status ReadName(const toml::node& node, TablePolicy& table) {
  CB_ASSIGN(const std::string text, Text(node, "name"));
  const auto name = sql::TableName::Parse(text);
  if (!name) return Wrong(node, name.error().message);
  table.name = *name;
  // A name in backticks is literal, so a percent sign in it is not a date field.
  const auto has_field = [&](const char* field) { return Contains(name->table, field); };
  if (text.ends_with('`') || std::ranges::none_of(std::array{"%Y", "%y", "%m", "%d"}, has_field)) {
    return {};
  }
  table.names_periods = true;
  if (NamePattern(name->table).Period()) return {};
  return Wrong(node, "a name with a date takes %Y or %y, and with it %m, %m %d, or %m %d %H");
}

Status ReadHistory(const toml::node& node, TablePolicy& table) {
  CB_ASSIGN(const std::string place, Text(node, "history"));
  table.on_replica = SameIgnoringCase(place, "replica");
  return table.on_replica ? Status() : Wrong(node, R"(`history` takes "replica", or is left out)");
}

Status ReadTimeUnit(const toml::node& node, TablePolicy& table) {
  CB_ASSIGN(const std::string name, Text(node, "time_unit"));
  const Result<TimeUnit> unit = TimeUnit::Parse(name);
  if (!unit) return Wrong(node, unit.error().message);
  table.time_unit = *unit;
  return {};
}

Status ReadKey(const std::string& key, const toml::node& node, TablePolicy& table) {
  if (key == "name") return ReadName(node, table);
  if (key == "history") return ReadHistory(node, table);
  if (key == "time_unit") return ReadTimeUnit(node, table);
  if (key == "cold_values") return ReadColdValues(node, table);
  if (key == "keep_hot") return ReadSpan(node, key, table.keep_hot);
  if (key == "ahead") return ReadSpan(node, key, table.ahead);
  if (key == "keep_cold") return ReadSpan(node, key, table.keep_cold);
  if (key == "period") return ReadSpan(node, key, table.period);
  if (key == "where") {
    CB_ASSIGN(table.where, Text(node, key));
  } else if (key == "time_column") {
    CB_ASSIGN(table.time_column, Text(node, key));
  } else if (key == "tiered") {
    if (!node.is_boolean()) return Wrong(node, "`tiered` takes true or false, without quotes");
    table.tiered = node.as_boolean()->get();
  } else if (key == "cold_key") {
    CB_ASSIGN(table.cold.key, Parts(node, key));
  } else if (key == "cold_options") {
    CB_ASSIGN(table.cold.options, Options(node));
  } else if (key == "cold_indexes") {
    if (!node.is_array())
      return Wrong(node, R"(`cold_indexes` takes a list, as [["a", "b"], "c"])");
    table.cold.indexes.emplace();
    for (const toml::node& index : *node.as_array()) {
      CB_ASSIGN(table.cold.indexes->emplace_back(), Parts(index, key));
    }
  } else {
    return Wrong(
        node,
        fmt::format("unknown key `{}`; a [[table]] takes name, keep_hot, ahead, "
                    "keep_cold, period, where, time_column, time_unit, tiered, history, cold_key, "
                    "cold_indexes, cold_options and cold_values",
                    key));
  }
  return {};
}

// Returns a message if the table's keys contradict each other, and otherwise null.
const char* Contradiction(const TablePolicy& table) {
  const bool by_rows = !table.where.empty();
  if (table.name.table.empty()) return "this [[table]] needs a `name`";
  if (!table.keep_hot && !by_rows) return "this [[table]] needs `keep_hot` or `where`";
  if ((by_rows || table.names_periods) && (table.ahead || table.period)) {
    return "`ahead` and `period` are only for partitions; leave them out";
  }
  if (table.names_periods && (by_rows || !table.cold.key.empty() || table.cold.indexes)) {
    return "a table per period moves whole; leave out `where`, `cold_key` and `cold_indexes`";
  }
  if (table.on_replica && table.names_periods)
    return "`history` is only for partitions and `where`";
  if (table.on_replica && (table.keep_cold || !table.cold.empty())) {
    return "a history replica has no cold table; leave out `keep_cold` and the `cold_` keys";
  }
  if (table.names_periods && (!table.time_column.empty() || table.time_unit || table.tiered))
    return "a table per period moves whole; leave out `time_column`, `time_unit` and `tiered`";
  if (table.tiered && (table.on_replica || !table.cold.empty() || !table.cold_values.empty()))
    return "a tiered table has no cold table; leave out `history` and the `cold_` keys";
  if (by_rows && table.time_unit && table.time_column.empty())
    return "with `where`, `time_unit` needs a `time_column`";
  if (by_rows && (table.keep_hot || table.keep_cold) && table.time_column.empty()) {
    return "with `where`, `keep_hot` and `keep_cold` need a `time_column` that gives a row's age";
  }
  if (table.period && table.period->count == 0) return "`period` must be longer than zero";
  if (table.keep_cold &&
      table.keep_cold->RoughSeconds() <= table.keep_hot.value_or(Span()).RoughSeconds()) {
    return "`keep_cold` is the age at which rows are deleted, so it must be longer than `keep_hot`";
  }
  return nullptr;
}

Result<TablePolicy> ReadTable(const toml::table& entry, TablePolicy table) {
  std::set<std::string> seen;
  for (const auto& [key, node] : entry) {
    const std::string lower = Lower(key.str());
    if (!seen.insert(lower).second) return Wrong(node, fmt::format("`{}` is given twice", lower));
    CB_TRY(ReadKey(lower, node, table));
  }
  if (const char* wrong = Contradiction(table)) return Wrong(entry, wrong);
  return table;
}

Result<Policy> ReadPolicy(const toml::table& document, const std::filesystem::path& folder) {
  Policy policy;
  std::set<std::string> names;
  TablePolicy common;
  for (const auto& [key, node] : document) {
    if (SameIgnoringCase(key.str(), "history")) CB_TRY(ReadHistory(node, common));
  }
  for (const auto& [key, node] : document) {
    if (SameIgnoringCase(key.str(), "history")) continue;
    if (SameIgnoringCase(key.str(), "cold_defaults_file")) {
      CB_ASSIGN(const std::string file, Text(node, key.str()));
      policy.cold_defaults_file = folder / file;
      continue;
    }
    if (!SameIgnoringCase(key.str(), "table")) {
      return Wrong(
          node, fmt::format("unknown key `{}`; a policy has `cold_defaults_file`, `history`, and a "
                            "[[table]] for each table",
                            key.str()));
    }
    if (!node.is_array_of_tables()) return Wrong(node, "write [[table]], with double brackets");
    for (const toml::node& entry : *node.as_array()) {
      CB_ASSIGN(policy.tables.emplace_back(), ReadTable(*entry.as_table(), common));
      if (policy.tables.back().on_replica != policy.tables.front().on_replica)
        return Wrong(entry,
                     "`history` must be given for every [[table]] or none; use two policies");
      const std::string name = policy.tables.back().name.Shown();
      if (!names.insert(name).second) return Wrong(entry, name + " has a [[table]] already");
    }
  }
  if (!policy.tables.empty()) return policy;
  return Fail(ErrorCode::kInvalidArgument, "there is no [[table]]; `coldbase init` prints a start");
}

Result<toml::table> ParseToml(std::string_view text) {
  std::size_t number = 0;
  for (const std::string& line : Split(text, '\n')) {
    ++number;
    if (line.starts_with('#') || std::ranges::count(line, '.') <= kMaxDotsInLine) continue;
    return Fail(
        ErrorCode::kInvalidArgument,
        fmt::format("line {}: over the limit of {} dots in a line", number, kMaxDotsInLine));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Fail(ErrorCode::kInvalidArgument,
                fmt::format("line {}: {}; a policy is TOML, in UTF-8", error.source().begin.line,
                            error.description()));
  }
}

}  // namespace

Result<Policy> Policy::Parse(std::string_view text, const std::string& path) {
  const Result<toml::table> document = ParseToml(text);
  if (!document) return WithContext(path, document.error());
  Result<Policy> policy = ReadPolicy(*document, std::filesystem::path(path).parent_path());
  if (!policy) return WithContext(path, policy.error());
  return policy;
}

Result<Policy> Policy::Load(const std::string& path) {
  CB_ASSIGN(const std::string text, ReadTextFile(path));
  return Parse(text, path);
}

TablePolicy Policy::For(const sql::TableName& name) const {
  const auto found = std::ranges::find(tables, name, &TablePolicy::name);
  return found == tables.end() ? TablePolicy{.name = name} : *found;
}

std::string QuoteToml(std::string_view text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value<std::string>(std::string(text)),
                                 toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

}  // namespace coldbase::tiering
