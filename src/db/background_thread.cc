#include "db/background_thread.h"

#include <chrono>
#include <string>

#include "base/guard.h"
#include "base/heap_trimmer.h"
#include "base/log.h"

namespace coldbase::db {
namespace {

constexpr std::chrono::milliseconds kIdlePause(200);
constexpr std::chrono::milliseconds kErrorPause(2000);

}  // namespace

BackgroundThread::BackgroundThread(Step step)
    : step_(std::move(step)), thread_([this](const std::stop_token& stop) { Loop(stop); }) {}

void BackgroundThread::Loop(const std::stop_token& stop) {
  std::string last_message;
  while (!stop.stop_requested()) {
    Result<bool> worked = CatchExceptions([&] { return step_(stop); });
    if (worked) {
      last_message.clear();
      if (*worked) continue;
    } else if (worked.error().message != last_message && !stop.stop_requested()) {
      last_message = std::move(worked.error().message);
      Log(LogLevel::kWarning, last_message);
    }
    PinEndOfHeap();
    std::unique_lock lock(mutex_);
    pause_.wait_for(lock, stop, worked ? kIdlePause : kErrorPause, [] { return false; });
  }
}

}  // namespace coldbase::db
