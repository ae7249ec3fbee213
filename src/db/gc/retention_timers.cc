#include "db/gc/retention_timers.h"

#include "base/durable_file.h"
#include "format/record.h"

namespace coldbase::db {
namespace {

constexpr std::string_view kTimersAddress = "timers";

std::uint64_t MillisecondsSince(Deadline::Clock::time_point start) {
  return std::chrono::floor<std::chrono::milliseconds>(Deadline::Clock::now() - start).count();
}

}  // namespace

RetentionTimers::RetentionTimers(std::filesystem::path path) : path_(std::move(path)) {
  if (path_.empty()) return;
  const std::string sealed = ReadWholeFile(path_).value_or(std::nullopt).value_or("");
  const Contents contents =
      format::UnsealRecord<Contents>(format::Kind::kLocalFile, kTimersAddress, sealed)
          .value_or(Contents());
  for (const SavedTimer& saved : contents.timers) {
    timers_[{saved.kind, saved.key}] = {Deadline::Clock::now() -
                                        std::chrono::milliseconds(saved.age_ms)};
  }
  file_has_timers_ = !timers_.empty();
}

std::uint64_t RetentionTimers::AgeMs(Kind kind, std::uint64_t key) {
  Timer& timer = timers_.try_emplace({kind, key}, Timer{Deadline::Clock::now()}).first->second;
  timer.asked = true;
  return MillisecondsSince(timer.started);
}

void RetentionTimers::EndRound(Kind kind) {
  for (auto at = timers_.lower_bound({kind, 0}); at != timers_.end() && at->first.first == kind;) {
    at = std::exchange(at->second.asked, false) ? std::next(at) : timers_.erase(at);
  }
}

void RetentionTimers::Expire(Kind kind, std::uint64_t key) {
  timers_[{kind, key}] = {Deadline::Clock::now() - std::chrono::years(50), true};
}

Status RetentionTimers::Save() {
  if (path_.empty() || (timers_.empty() && !file_has_timers_)) return {};
  Contents contents;
  for (const auto& [name, timer] : timers_) {
    contents.timers.push_back({name.first, name.second, MillisecondsSince(timer.started)});
  }
  CB_TRY(
      ReplaceFile(path_, format::SealRecord(format::Kind::kLocalFile, kTimersAddress, contents)));
  file_has_timers_ = !timers_.empty();
  return {};
}

}  // namespace coldbase::db
