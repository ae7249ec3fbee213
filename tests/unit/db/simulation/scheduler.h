// Threads that take turns on one real thread, under a clock that moves only when all of them wait.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "db/simulation/dice.h"

namespace coldbase::db::simulation {

inline constexpr Time kNever = Time::max();

// What a server runs on.
struct Machine {
  std::string name;
  // A killed server's threads run on to their ends, and can change neither the store nor the disk.
  bool killed = false;
  Time paused_until{};
  Time cut_off_until{};
  Time clock_error{};
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> unsynced_files;  // A power cut may lose them.
  std::uint64_t inode = 1;  // Of its files. A copy of them has another, and a snapshot the same.
  std::uint64_t boot = 1;
  bool forbidden_to_write = false;  // It is a clone, or its store has gone back in time.
};

class Scheduler {
 public:
  // While it lasts, no thread is preempted.
  class Unpreempted {
   public:
    explicit Unpreempted(Scheduler& scheduler)
        : scheduler_(scheduler), odds_(std::exchange(scheduler.preemption_odds_, 0)) {}
    Unpreempted(const Unpreempted&) = delete;
    Unpreempted& operator=(const Unpreempted&) = delete;
    ~Unpreempted() { scheduler_.preemption_odds_ = odds_; }

   private:
    Scheduler& scheduler_;
    std::uint64_t odds_;
  };

  // One in `preemption_odds` calls of MaybePreempt lets other threads run.
  Scheduler(Dice& dice, std::uint64_t preemption_odds, bool tracing)
      : dice_(dice), preemption_odds_(preemption_odds), tracing_(tracing) {}

  // Null unless the caller is a simulated thread.
  static Scheduler* Active();

  void Spawn(Machine& machine, std::function<void()> body);
  // Until every thread has ended, or else gives the reason why not. The threads that are left then
  // are never unwound, so what they use must not be destroyed.
  std::optional<std::string> Run();

  Dice& dice() { return dice_; }
  Time now() const { return now_; }
  bool tracing() const { return tracing_; }

  // The rest is for simulated threads.
  Machine& machine() const { return *running_->machine; }
  void MoveTo(Machine& machine) { running_->machine = &machine; }
  // False if the time came before a Wake of `event`.
  bool Wait(const void* event, Time until = kNever);
  void Sleep(Time time) { Wait(nullptr, now_ + time); }
  void WakeOne(const void* event);
  void WakeAll(const void* event);
  void MaybePreempt();
  void Trace(const std::string& message) const;
  [[noreturn]] void Abort(const std::string& reason);

 private:
  struct Stack;
  struct Thread {
    Machine* machine = nullptr;
    std::function<void()> body;
    Stack* stack = nullptr;
    ucontext_t context{};
    const void* event = nullptr;
    Time due{};
    bool woken = false;
  };

  static std::vector<std::unique_ptr<Stack>>& SpareStacks();
  static void Enter();
  void CountStep();
  // Moves the clock on to the thread that is due first. Null if none ever is.
  Thread* Next();
  void Wake(Thread& thread);

  Dice& dice_;
  std::uint64_t preemption_odds_;
  const bool tracing_;
  Time now_{};
  std::uint64_t steps_ = 0;
  std::vector<std::unique_ptr<Thread>> threads_;
  Thread* running_ = nullptr;
  ucontext_t outside_{};
  std::optional<std::string> failure_;
};

}  // namespace coldbase::db::simulation
