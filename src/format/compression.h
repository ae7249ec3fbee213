#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace coldbase::format {

// Appends `bytes` in a self-describing form: with zstd if that pays, else as they are.
void AppendCompressed(std::string& out, std::string_view bytes);

// The reverse, given exactly what one AppendCompressed appended.
Result<std::string> Decompress(std::string_view compressed);

}  // namespace coldbase::format
