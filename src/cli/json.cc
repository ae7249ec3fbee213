#include "cli/json.h"

#include <fmt/core.h>

namespace coldbase::cli {

std::string Dump(const Json& json) {
  std::string text;
  for (const unsigned char byte : json.dump(2, ' ', false, Json::error_handler_t::replace)) {
    // A terminal may obey the control characters U+0080 to U+009F. In UTF-8, each is the byte C2
    // followed by the character's own number.
    if (byte < 0xA0 && text.ends_with('\xC2')) {
      text.pop_back();
      text += fmt::format("\\u{:04x}", byte);
    } else {
      text += static_cast<char>(byte);
    }
  }
  return text + '\n';
}

}  // namespace coldbase::cli
