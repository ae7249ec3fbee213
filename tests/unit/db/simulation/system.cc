// The clocks, locks, random numbers and files of simulated threads. CMakeLists.txt lists the calls
// that the linker sends here. Outside a simulation the first two are the real ones.
#include <pthread.h>

#include <cerrno>
#include <condition_variable>
#include <ctime>
#include <mutex>

#include "base/durable_file.h"
#include "base/locked_file.h"
#include "db/simulation/scheduler.h"

#define WRAPS(symbol) asm("__wrap_" symbol)
#define REAL(symbol) asm("__real_" symbol)

namespace coldbase::db::simulation {

using std::chrono::steady_clock;
using std::chrono::system_clock;

int RealLock(pthread_mutex_t* mutex) REAL("pthread_mutex_lock");
int RealUnlock(pthread_mutex_t* mutex) REAL("pthread_mutex_unlock");
steady_clock::time_point RealSteadyNow() REAL("_ZNSt6chrono3_V212steady_clock3nowEv");
system_clock::time_point RealSystemNow() REAL("_ZNSt6chrono3_V212system_clock3nowEv");

int Lock(pthread_mutex_t* mutex) WRAPS("pthread_mutex_lock");
int Unlock(pthread_mutex_t* mutex) WRAPS("pthread_mutex_unlock");
int LockUntil(pthread_mutex_t* mutex, clockid_t clock, const timespec* until)
    WRAPS("pthread_mutex_clocklock");
int AwaitUntil(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
               const timespec* until) WRAPS("pthread_cond_clockwait");
void Await(std::condition_variable* condition, std::unique_lock<std::mutex>& lock)
    WRAPS("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void NotifyOne(std::condition_variable* condition) WRAPS("_ZNSt18condition_variable10notify_oneEv");
void NotifyAll(std::condition_variable* condition) WRAPS("_ZNSt18condition_variable10notify_allEv");
int Nap(const timespec* time, timespec* left) WRAPS("nanosleep");
steady_clock::time_point SteadyNow() WRAPS("_ZNSt6chrono3_V212steady_clock3nowEv");
system_clock::time_point SystemNow() WRAPS("_ZNSt6chrono3_V212system_clock3nowEv");
std::uint64_t DrawId() WRAPS("_ZN8coldbase8RandomIdEv");
Result<std::optional<std::string>> ReadFile(const std::filesystem::path& path)
    WRAPS("_ZN8coldbase13ReadWholeFileERKNSt10filesystem7__cxx114pathE");
Status WriteFile(const std::filesystem::path& path, std::string_view contents) WRAPS(
    "_ZN8coldbase11ReplaceFileERKNSt10filesystem7__cxx114pathE"
    "St17basic_string_viewIcSt11char_traitsIcEE");
Result<std::unique_ptr<LockedFile>> LockFile(const std::filesystem::path& path)
    WRAPS("_ZN8coldbase14OpenLockedFileERKNSt10filesystem7__cxx114pathE");

namespace {

constexpr Time kWallClockAtStart = std::chrono::hours(500'000);
constexpr Time kMaxDiskWrite = std::chrono::milliseconds(2);

Time ToTime(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::ceil<Time>(std::chrono::nanoseconds(time.tv_nsec));
}

int Acquire(pthread_mutex_t* mutex, Time until) {
  while (pthread_mutex_trylock(mutex) != 0) {
    if (!Scheduler::Active()->Wait(mutex, until)) return ETIMEDOUT;
  }
  return 0;
}

int AwaitUnlocked(const void* condition, pthread_mutex_t* mutex, Time until) {
  Unlock(mutex);
  const bool woken = Scheduler::Active()->Wait(condition, until);
  Acquire(mutex, kNever);
  return woken ? 0 : ETIMEDOUT;
}

class SimulatedLockedFile final : public LockedFile {
 public:
  SimulatedLockedFile(Machine& machine, std::string path)
      : machine_(machine), path_(std::move(path)) {}

  FileId id() const override { return {.inode = machine_.inode}; }
  std::uint64_t lock_id() const override { return machine_.boot; }
  std::string Read() const override { return machine_.unsynced_files[path_]; }
  void Write(std::string_view contents) override {
    if (!machine_.killed) machine_.unsynced_files[path_] = contents;
  }

 private:
  Machine& machine_;
  const std::string path_;
};

}  // namespace

int Lock(pthread_mutex_t* mutex) {
  if (Scheduler::Active() == nullptr) return RealLock(mutex);
  Scheduler::Active()->MaybePreempt();
  return Acquire(mutex, kNever);
}

int Unlock(pthread_mutex_t* mutex) {
  if (Scheduler::Active() != nullptr) Scheduler::Active()->WakeAll(mutex);
  return RealUnlock(mutex);
}

int LockUntil(pthread_mutex_t* mutex, clockid_t /*clock*/, const timespec* until) {
  return Acquire(mutex, ToTime(*until));
}

int AwaitUntil(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t /*clock*/,
               const timespec* until) {
  return AwaitUnlocked(condition, mutex, ToTime(*until));
}

void Await(std::condition_variable* condition, std::unique_lock<std::mutex>& lock) {
  AwaitUnlocked(condition->native_handle(), lock.mutex()->native_handle(), kNever);
}

void NotifyOne(std::condition_variable* condition) {
  Scheduler::Active()->WakeOne(condition->native_handle());
}

void NotifyAll(std::condition_variable* condition) {
  Scheduler::Active()->WakeAll(condition->native_handle());
}

int Nap(const timespec* time, timespec* /*left*/) {
  Scheduler::Active()->Sleep(ToTime(*time));
  return 0;
}

steady_clock::time_point SteadyNow() {
  const Scheduler* scheduler = Scheduler::Active();
  return scheduler == nullptr ? RealSteadyNow() : steady_clock::time_point(scheduler->now());
}

system_clock::time_point SystemNow() {
  const Scheduler* scheduler = Scheduler::Active();
  if (scheduler == nullptr) return RealSystemNow();
  return system_clock::time_point(kWallClockAtStart + scheduler->now() +
                                  scheduler->machine().clock_error);
}

std::uint64_t DrawId() { return Scheduler::Active()->dice().Any() | 1U; }

Result<std::optional<std::string>> ReadFile(const std::filesystem::path& path) {
  const auto& files = Scheduler::Active()->machine().files;
  const auto found = files.find(path.string());
  if (found == files.end()) return std::nullopt;
  return found->second;
}

Result<std::unique_ptr<LockedFile>> LockFile(const std::filesystem::path& path) {
  return std::make_unique<SimulatedLockedFile>(Scheduler::Active()->machine(), path.string());
}

Status WriteFile(const std::filesystem::path& path, std::string_view contents) {
  Scheduler& scheduler = *Scheduler::Active();
  scheduler.Sleep(scheduler.dice().UpTo(kMaxDiskWrite));
  if (scheduler.machine().killed) return Fail(ErrorCode::kUnreachable, "the server was killed");
  scheduler.machine().files[path.string()] = contents;
  scheduler.Sleep(scheduler.dice().UpTo(kMaxDiskWrite));
  return {};
}

}  // namespace coldbase::db::simulation
