#include "tiering/init.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/tiered/mark.h"

namespace coldbase::tiering {
namespace {

std::string FormatSpan(Span span) {
  const char* unit = span.unit == Unit::kHours  ? "hour"
                     : span.unit == Unit::kDays ? "day"
                                                : "month";
  return fmt::format("{} {}{}", span.count, unit, span.count == 1 ? "" : "s");
}

Status FillSuggestion(Servers& servers, const sql::TableName& name, Suggestion& suggestion) {
  CB_ASSIGN(const auto archived, ArchivedTable::Open(servers, name, /*to_change=*/false));
  CB_ASSIGN(const Partitions partitions, Partitions::Of(*archived));
  CB_ASSIGN(const Span length, partitions.scheme.length());
  suggestion.partitioning = fmt::format("{} ({}), {} to a partition", partitions.found.method,
                                        partitions.found.expression, FormatSpan(length));
  // A table with a cold table goes on as it is, until its owner decides to convert it.
  if (const Status possible = CheckCanBeTiered(servers, archived->hot()); possible) {
    CB_ASSIGN(const bool has_archive, HasArchive(servers.hot(), name));
    suggestion.tiered = !has_archive;
  } else {
    suggestion.why_not_tiered = possible.error().message;
  }
  // The suggested keep_hot is two partitions, but at least 12 months, 90 days or 7 days for
  // partitions that are measured in months, days or hours.
  const bool months = length.unit == Unit::kMonths;
  const Span minimum =
      months ? Span{12, Unit::kMonths} : Span{length.unit == Unit::kDays ? 90 : 7, Unit::kDays};
  suggestion.keep_hot =
      FormatSpan(minimum.RoughSeconds() > (length * 2).RoughSeconds() ? minimum : length * 2);
  suggestion.ahead = FormatSpan(length.RoughSeconds() <= kDay
                                    ? Span{length.unit == Unit::kDays ? 7 : 2, Unit::kDays}
                                    : length * 3);
  return {};
}

std::string TomlComment(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return "# " + text + '\n';
}

}  // namespace

Result<std::vector<Suggestion>> SuggestPolicy(Servers& servers,
                                              const std::vector<std::string>& databases) {
  for (const std::string& database : databases) CB_TRY(servers.Use(database));
  const std::string where = databases.empty() ? ""
                                              : fmt::format("AND table_schema IN ({})",
                                                            Join(databases, ", ", sql::QuoteText));
  CB_ASSIGN(const auto tables, servers.hot().Query(fmt::format(
                                   "SELECT table_schema, table_name FROM "
                                   "information_schema.tables WHERE create_options LIKE "
                                   "'%partitioned%' AND engine = 'InnoDB' {} ORDER BY 1, 2",
                                   where)));
  std::vector<Suggestion> suggestions;
  for (const sql::Record& table : tables) {
    const sql::TableName name{table.Text(0), table.Text(1)};
    Suggestion suggestion{.name = name.Shown()};
    // In a policy, a field such as %Y makes an unquoted name a pattern.
    if (Contains(name.table, "%")) suggestion.name = name.Quoted();
    if (const Status filled = FillSuggestion(servers, name, suggestion); !filled)
      suggestion.obstacle = filled.error().message;
    suggestions.push_back(std::move(suggestion));
  }
  return suggestions;
}

std::string WritePolicy(const std::vector<Suggestion>& suggestions) {
  std::string text =
      TomlComment("Choose each keep_hot, then see the plan with: coldbase rotate --config FILE");
  if (suggestions.empty()) text += TomlComment("No partitioned InnoDB table was found.");
  for (const Suggestion& suggestion : suggestions) {
    text += '\n';
    if (!suggestion.obstacle.empty()) {
      text += TomlComment(suggestion.name + ": " + suggestion.obstacle);
      continue;
    }
    text += TomlComment(suggestion.partitioning);
    if (!suggestion.why_not_tiered.empty())
      text += TomlComment("Old rows will leave the table, because " + suggestion.why_not_tiered);
    text += fmt::format("[[table]]\nname     = {}\nkeep_hot = \"{}\"\nahead    = \"{}\"\n",
                        QuoteToml(suggestion.name), suggestion.keep_hot, suggestion.ahead);
    if (suggestion.tiered) text += "tiered   = true\n";
  }
  return text;
}

}  // namespace coldbase::tiering
