// Tests of whether arbitrary bytes, such as an HBase cell, can be treated as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace coldbase {

// Returns the code points of `bytes`, or nullopt if any part is not well-formed UTF-8.
std::optional<std::u32string> DecodeUtf8(std::string_view bytes);

// Whether `bytes` is UTF-8 with no ASCII control character other than tabs and line ends. Control
// characters are excluded because a small binary integer, such as 00 00 00 07, is valid UTF-8 too.
bool IsText(std::string_view bytes);

// Whether `bytes` is text that MariaDB accepts in a name or a table option, and that a terminal
// shows faithfully: no control characters, no changes of direction, and nothing beyond U+FFFF.
bool IsPlainText(std::string_view bytes);

}  // namespace coldbase
