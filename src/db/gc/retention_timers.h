#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

namespace coldbase::db {

// Measures how long garbage has been garbage, in this server's running time since it first saw it.
// No wall clock is read, so a wrong one, here or on another server, ends no retention early. The
// timers stand still while the server is down. For one thread at a time.
class RetentionTimers {
 public:
  // Timers in a file that is missing or damaged start again. An empty path keeps no file.
  explicit RetentionTimers(std::filesystem::path path);

  // Garbage of each kind is looked at in rounds of its own.
  enum class Kind : std::uint8_t { kInCatalog, kOrphan };

  // Zero for a key that is new.
  std::uint64_t AgeMs(Kind kind, std::uint64_t key);
  // Forgets the timers of that kind that nobody has asked for since the last call.
  void EndRound(Kind kind);

  // Makes the timer older than any retention.
  void Expire(Kind kind, std::uint64_t key);

  // Writes the file, if there is anything to keep.
  Status Save();

 private:
  struct Timer {
    Deadline::Clock::time_point started;
    bool asked = false;
  };
  struct SavedTimer {
    Kind kind = Kind::kInCatalog;
    std::uint64_t key = 0;
    std::uint64_t age_ms = 0;

    static auto Fields(auto& self) { return std::tie(self.kind, self.key, self.age_ms); }
  };
  struct Contents {
    std::vector<SavedTimer> timers;

    static auto Fields(auto& self) { return std::tie(self.timers); }
  };

  const std::filesystem::path path_;
  std::map<std::pair<Kind, std::uint64_t>, Timer> timers_;
  bool file_has_timers_ = false;
};

}  // namespace coldbase::db
