#include "hbase/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/utf8.h"

namespace coldbase::hbase {
namespace {

// HBase uses a name as a directory name. It does not check the length, and its procedure cannot
// finish if the name is too long for the file system.
constexpr std::size_t kMaxNameBytes = 255;

bool FitsNamespaceName(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

bool FitsTableName(char letter) {
  return FitsNamespaceName(letter) || letter == '-' || letter == '.' ||
         static_cast<std::uint8_t>(letter) >= 0x80;
}

Failure BadName(std::string_view kind, std::string_view name, std::string_view remedy) {
  constexpr std::size_t kShownBytes = 64;
  return Fail(
      ErrorCode::kInvalidArgument,
      fmt::format("'{}{}' cannot name an HBase {}: {}", EscapeBytes(name.substr(0, kShownBytes)),
                  name.size() > kShownBytes ? "..." : "", kind, remedy));
}

Status CheckName(std::string_view kind, std::string_view name) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    return BadName(kind, name, fmt::format("use 1 to {} bytes", kMaxNameBytes));
  }
  if (name == "zookeeper") return BadName(kind, name, "it is reserved, so choose another");
  return {};
}

// If `text` begins with `\xNN`, returns that byte.
std::optional<char> LeadingEscape(std::string_view text) {
  if (text.size() < 4 || !text.starts_with("\\x")) return std::nullopt;
  std::uint8_t byte = 0;
  const char* const end = text.data() + 4;
  if (std::from_chars(text.data() + 2, end, byte, 16).ptr != end) return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

Status CheckNamespaceName(std::string_view name) {
  CB_TRY(CheckName("namespace", name));
  if (std::ranges::all_of(name, FitsNamespaceName)) return {};
  return BadName("namespace", name, "use only ASCII letters, digits and _");
}

Result<TableName> ParseTableName(std::string_view text) {
  TableName table{"default", std::string(text)};
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    table = {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
  }
  CB_TRY(CheckNamespaceName(table.space));
  CB_TRY(CheckName("table", table.name));
  if (!std::ranges::all_of(table.name, FitsTableName) || table.name.starts_with('.') ||
      table.name.starts_with('-')) {
    return BadName("table", table.name,
                   "use only letters, digits, _, - and ., and neither - nor . first");
  }
  return table;
}

std::string EscapeBytes(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\') {
      text += byte;
    } else {
      text += fmt::format("\\x{:02X}", static_cast<std::uint8_t>(byte));
    }
  }
  return text;
}

std::string ShowText(std::string_view bytes) {
  return IsPlainText(bytes) ? std::string(bytes) : EscapeBytes(bytes);
}

std::string UnescapeBytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const std::optional<char> escaped = LeadingEscape(text);
    bytes += escaped.value_or(text.front());
    text.remove_prefix(escaped ? 4 : 1);
  }
  return bytes;
}

}  // namespace coldbase::hbase
