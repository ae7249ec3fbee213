#include "sql_client/quote.h"

#include <fmt/core.h>

namespace coldbase::sql {

std::string QuoteName(std::string_view name) {
  std::string quoted = "`";
  for (const char letter : name) quoted.append(letter == '`' ? 2 : 1, letter);
  return quoted + '`';
}

void AppendQuoted(std::string& out, std::string_view bytes) {
  out += '\'';
  for (const char byte : bytes) {
    if (byte == '\'' || byte == '\\' || byte == '\0') out += '\\';
    out += byte == '\0' ? '0' : byte;
  }
  out += '\'';
}

std::string QuoteText(std::string_view bytes) {
  std::string quoted;
  AppendQuoted(quoted, bytes);
  return quoted;
}

Result<std::vector<std::string>> SplitNames(std::string_view text, char separator) {
  std::vector<std::string> names(1);
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quoted && text.substr(at, 2) == "``") {
      names.back() += text[++at];
    } else if (text[at] == '`' && (quoted || names.back().empty())) {
      quoted = !quoted;
    } else if (text[at] == separator && !quoted) {
      names.emplace_back();
    } else {
      names.back() += text[at];
    }
  }
  if (!quoted) return names;
  return Fail(ErrorCode::kInvalidArgument, fmt::format("a backtick is not closed in {}", text));
}

Result<TableName> TableName::Parse(std::string_view text) {
  CB_ASSIGN(const auto parts, SplitNames(text, '.'));
  if (parts.size() == 2 && !parts[0].empty() && !parts[1].empty()) {
    return TableName{parts[0], parts[1]};
  }
  const char* const remedy = parts.size() > 2 ? "put a name with a dot in backticks"
                                              : "give both names, as in shop.orders";
  return Fail(ErrorCode::kInvalidArgument,
              fmt::format("\"{}\" is not DATABASE.TABLE; {}", text, remedy));
}

std::string TableName::Quoted() const { return QuoteName(database) + '.' + QuoteName(table); }

std::string TableName::Shown() const {
  const auto shown = [](const std::string& name) {
    return name.find_first_of(".`") == std::string::npos ? name : QuoteName(name);
  };
  return shown(database) + '.' + shown(table);
}

}  // namespace coldbase::sql
