#include "base/log.h"

#include <atomic>
#include <cstdio>

namespace coldbase {
namespace {

std::atomic<LogSink> current_sink = nullptr;

}  // namespace

void SetLogSink(LogSink sink) { current_sink = sink; }

void Log(LogLevel level, std::string_view message) {
  if (const LogSink sink = current_sink) {
    sink(level, message);
    return;
  }
  static_cast<void>(
      std::fprintf(stderr, "coldbase: %.*s\n", static_cast<int>(message.size()), message.data()));
}

}  // namespace coldbase
