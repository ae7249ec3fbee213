#include "base/crash_point.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>

#include "base/log.h"

namespace coldbase {

void CrashPoint(std::string_view name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): read once, and nothing sets it.
  static const char* const kSetting = std::getenv("COLDBASE_CRASH_AT");
  static std::atomic<int> visits = 0;
  if (kSetting == nullptr) return;
  const std::string_view setting = kSetting;
  if (setting.substr(0, setting.find(':')) != name) return;
  if (setting != name && setting.substr(name.size() + 1) != std::to_string(++visits)) return;
  Log(LogLevel::kError, "stopping at crash point " + std::string(setting));
  static_cast<void>(std::raise(SIGKILL));
}

}  // namespace coldbase
