#include "cli/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tiering/plan/calendar.h"

namespace coldbase::cli {
namespace {

std::size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string Aligned(std::vector<Cells> rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (Cells& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  std::string text;
  for (const Cells& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] - Width(row[i]) + 2, ' ');
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string FormatSize(double bytes) {
  const char* unit = "B";
  for (const char* larger : {"kB", "MB", "GB", "TB"}) {
    if (std::abs(bytes) < 1000) break;
    bytes /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", bytes, *unit == 'B' ? 0 : 1, unit);
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const unsigned char byte : text) {
    // In UTF-8, the control characters U+0080 to U+009F are the byte C2 and then their own number.
    if (byte >= 0x80 && byte < 0xA0 && printable.ends_with('\xC2')) {
      printable.pop_back();
      printable += fmt::format("\\u{:04x}", byte);
    } else if (byte >= ' ' && byte != 0x7F) {
      printable += static_cast<char>(byte);
    } else {
      printable += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : fmt::format("\\x{:02x}", byte);
    }
  }
  return printable;
}

std::string ShowDuration(std::int64_t seconds) {
  if (seconds >= 2 * tiering::kDay) return FormatCount(seconds / tiering::kDay, "day");
  if (seconds >= 2 * tiering::kHour) return FormatCount(seconds / tiering::kHour, "hour");
  return seconds >= 120 ? FormatCount(seconds / 60, "minute") : FormatCount(seconds, "second");
}

}  // namespace coldbase::cli
