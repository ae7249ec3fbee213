#include "tiering/replica/table_definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

// Splits the output of SHOW CREATE TABLE into lines. A line break within quotes, as in a column's
// name, does not end a line.
std::vector<std::string> LinesOf(std::string_view definition) {
  std::vector<std::string> lines(1);
  char quote = 0;
  for (std::size_t i = 0; i < definition.size(); ++i) {
    const char letter = definition[i];
    if (letter == '\n' && quote == 0) {
      lines.emplace_back();
      continue;
    }
    lines.back() += letter;
    if (letter == '\\' && quote == '\'') {
      lines.back() += definition.substr(++i, 1);
    } else if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '`' || letter == '\'')) {
      quote = letter;
    }
  }
  return lines;
}

}  // namespace

Result<std::string> ReplicaTableDefinition(sql::Connection& primary, const sql::TableName& name) {
  CB_ASSIGN(const auto shown,
            primary.Query(
                "SET STATEMENT sql_mode = '', sql_quote_show_create = 1 FOR SHOW CREATE TABLE " +
                name.Quoted()));
  const std::vector<std::string> lines = LinesOf(shown.at(0).Text(1));
  const auto options =
      std::ranges::find_if(lines, [](auto& line) { return line.starts_with(')'); });
  const std::size_t charset =
      options == lines.end() ? std::string::npos : options->find(" DEFAULT CHARSET=");
  if (charset == std::string::npos)
    return Fail(ErrorCode::kUnsupported,
                "its definition is not understood; leave it out with a filter");
  const bool has_primary_key =
      std::ranges::any_of(lines, [](auto& line) { return line.starts_with("  PRIMARY KEY "); });
  std::vector<std::string> parts;
  for (std::string line : std::span(lines.begin() + 1, options)) {
    if (line.ends_with(',')) line.pop_back();
    if (line.starts_with("  FULLTEXT ") || line.starts_with("  SPATIAL ") ||
        line.starts_with("  VECTOR ") ||
        (line.starts_with("  CONSTRAINT ") && Contains(line, "` FOREIGN KEY (`"))) {
      continue;
    }
    if (has_primary_key && line.starts_with("  UNIQUE ")) {
      line.erase(0, line.find("KEY"));
      for (const std::string_view word : {" USING HASH", " WITHOUT OVERLAPS"}) {
        if (const std::size_t at = line.rfind(word); at != std::string::npos)
          line.erase(at, word.size());
      }
    }
    parts.push_back(std::move(line));
  }
  const std::vector<std::string> words = Split(options->substr(charset + 1), ' ');
  const bool collates = words.size() > 2 && words[2].starts_with("COLLATE=");
  return fmt::format("({}) ENGINE=HBASE {} {}", Join(parts, ",\n"), words.at(1),
                     collates ? words[2] : "");
}

}  // namespace coldbase::tiering
