// Judging bytes that came from HBase as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace coldbase::explore {

// Nothing unless all of it is well formed.
std::optional<std::u32string> DecodeUtf8(std::string_view bytes);

// UTF-8 with no ASCII control character other than tabs and line ends. A small binary number is
// valid UTF-8 too, and the next one may not be.
bool IsText(std::string_view bytes);

// Text that MariaDB takes in a name or a table option, and that shows as what it is: no controls,
// no changes of direction, and nothing beyond U+FFFF.
bool IsPlain(std::string_view bytes);

// Itself if it is plain, else with the shell's escapes.
std::string Shown(std::string_view bytes);

}  // namespace coldbase::explore
