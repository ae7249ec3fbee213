#include "db/simulation/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>

namespace coldbase::db::simulation {
namespace {

constexpr std::uint64_t kMaxSteps = 5'000'000;
constexpr Time kMaxPreemption = std::chrono::milliseconds(20);

Scheduler* active_scheduler = nullptr;

}  // namespace

struct Scheduler::Stack {
  std::array<char, std::size_t{512} << 10> bytes;
};

std::vector<std::unique_ptr<Scheduler::Stack>>& Scheduler::SpareStacks() {
  static std::vector<std::unique_ptr<Stack>> stacks;
  return stacks;
}

Scheduler* Scheduler::Active() { return active_scheduler; }

void Scheduler::Spawn(Machine& machine, std::function<void()> body) {
  if (SpareStacks().empty()) SpareStacks().push_back(std::make_unique_for_overwrite<Stack>());
  Thread& thread = *threads_.emplace_back(std::make_unique<Thread>());
  thread.machine = &machine;
  thread.body = std::move(body);
  thread.due = now_;
  thread.stack = SpareStacks().back().release();
  SpareStacks().pop_back();
  getcontext(&thread.context);
  thread.context.uc_stack = {.ss_sp = thread.stack->bytes.data(), .ss_size = sizeof(Stack)};
  thread.context.uc_link = &outside_;
  makecontext(&thread.context, Enter, 0);
}

void Scheduler::Enter() {
  Scheduler& self = *active_scheduler;
  try {
    self.running_->body();
  } catch (const std::exception& exception) {
    self.failure_ = exception.what();
  }
}

std::optional<std::string> Scheduler::Run() {
  while (!threads_.empty()) {
    running_ = Next();
    if (running_ == nullptr) return "every thread waits for another";
    active_scheduler = this;
    swapcontext(&outside_, &running_->context);
    active_scheduler = nullptr;
    if (failure_) return failure_;
    SpareStacks().emplace_back(running_->stack);
    std::erase_if(threads_, [&](const auto& thread) { return thread.get() == running_; });
  }
  return std::nullopt;
}

Scheduler::Thread* Scheduler::Next() {
  Thread* first = nullptr;
  Time earliest = kNever;
  for (const auto& thread : threads_) {
    const Time due = std::max(thread->due, thread->machine->paused_until);
    if (due >= earliest) continue;
    earliest = due;
    first = thread.get();
  }
  if (first != nullptr) now_ = std::max(now_, earliest);
  return first;
}

bool Scheduler::Wait(const void* event, Time until) {
  CountStep();
  Thread& self = *running_;
  self.event = event;
  self.due = std::max(until, now_);
  self.woken = false;
  Thread* next = Next();
  if (next == nullptr) Abort("every thread waits for another");
  running_ = next;
  if (next != &self) swapcontext(&self.context, &next->context);
  self.event = nullptr;
  return self.woken;
}

void Scheduler::Wake(Thread& thread) {
  thread.event = nullptr;
  thread.due = now_ + Time(dice_.Below(50));
  thread.woken = true;
}

void Scheduler::WakeOne(const void* event) {
  const auto found = std::ranges::find(threads_, event, &Thread::event);
  if (found != threads_.end()) Wake(**found);
}

void Scheduler::WakeAll(const void* event) {
  for (const auto& thread : threads_) {
    if (thread->event == event) Wake(*thread);
  }
}

void Scheduler::MaybePreempt() {
  CountStep();
  if (dice_.OneIn(preemption_odds_)) Sleep(dice_.AnyScale(kMaxPreemption));
}

void Scheduler::CountStep() {
  if (++steps_ > kMaxSteps) Abort("the simulation does not end");
}

void Scheduler::Trace(const std::string& message) const {
  if (tracing_) fmt::print("{:>10} us  {:<6} {}\n", now_.count(), machine().name, message);
}

void Scheduler::Abort(const std::string& reason) {
  failure_ = fmt::format("at {} us on {}: {}", now_.count(), machine().name, reason);
  setcontext(&outside_);
  std::abort();
}

}  // namespace coldbase::db::simulation
