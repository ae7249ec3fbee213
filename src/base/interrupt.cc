#include "base/interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "base/deadline.h"

namespace coldbase {
namespace {

constexpr std::chrono::milliseconds kPollInterval(50);

std::atomic<bool> interrupted = false;

}  // namespace

void CatchInterrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    const bool under_nohup = signal == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(signal, &action, nullptr);
  }
}

Status CheckInterrupt() {
  if (!interrupted) return {};
  return Fail(ErrorCode::kInterrupted, "interrupted; no row is lost, and running again goes on");
}

Status Sleep(std::chrono::milliseconds time) {
  for (const Deadline end = Deadline::After(time); !end.Expired() && !interrupted;) {
    std::this_thread::sleep_for(std::min(kPollInterval, end.Remaining()));
  }
  return CheckInterrupt();
}

}  // namespace coldbase
