// Messages for the operator's log. Thread-safe.
#pragma once

#include <cstdint>
#include <string_view>

namespace coldbase {

enum class LogLevel : std::uint8_t { kInfo, kWarning, kError };

using LogSink = void (*)(LogLevel level, std::string_view message);

// Null restores the default, standard error.
void SetLogSink(LogSink sink);

void Log(LogLevel level, std::string_view message);

}  // namespace coldbase
