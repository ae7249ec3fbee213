#include "base/utf8.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace coldbase {
namespace {

bool IsTextCharacter(char32_t code) {
  return (code >= ' ' && code != 0x7F) || code == '\t' || code == '\n' || code == '\r';
}

bool IsPlainCharacter(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  const bool control = code < ' ' || within(0x7F, 0x9F);
  const bool layout =
      code == 0x061C || within(0x200E, 0x200F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return !control && !layout && code <= 0xFFFF;
}

}  // namespace

std::optional<std::u32string> DecodeUtf8(std::string_view bytes) {
  // The lowest code point for each length in bytes. A lower code point is an overlong encoding.
  constexpr std::array<char32_t, 5> kMinCodeForLength{0, 0, 0x80, 0x800, 0x10000};
  std::u32string codes;
  while (!bytes.empty()) {
    const auto lead = static_cast<std::uint8_t>(bytes.front());
    const std::size_t ones = std::countl_one(lead);
    const std::size_t length = std::max<std::size_t>(ones, 1);
    if (ones == 1 || ones > 4 || length > bytes.size()) return std::nullopt;
    char32_t code = lead & (0x7F >> ones);
    for (const char byte : bytes.substr(1, length - 1)) {
      if ((byte & 0xC0) != 0x80) return std::nullopt;
      code = code << 6 | (byte & 0x3F);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kMinCodeForLength[length] || code > 0x10FFFF || surrogate) return std::nullopt;
    codes += code;
    bytes.remove_prefix(length);
  }
  return codes;
}

bool IsText(std::string_view bytes) {
  const auto codes = DecodeUtf8(bytes);
  return codes && std::ranges::all_of(*codes, IsTextCharacter);
}

bool IsPlainText(std::string_view bytes) {
  const auto codes = DecodeUtf8(bytes);
  return codes && std::ranges::all_of(*codes, IsPlainCharacter);
}

}  // namespace coldbase
