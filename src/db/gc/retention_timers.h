#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <tuple>
#include <vector>

#include "base/deadline.h"
#include "base/result.h"

namespace coldbase::db {

// Measures how long each piece of garbage has been retained, in this server's running time since it
// first saw the garbage. No wall clock is read, so a wrong clock on any server cannot end a
// retention early. The timers stand still while the server is down. For one thread at a time.
class RetentionTimers {
 public:
  // Loads the timers from the file. If it is missing or damaged, they start from zero. With an
  // empty path, no file is kept.
  explicit RetentionTimers(std::filesystem::path path);

  // The collector visits the garbage of each kind in a separate pass, called a round.
  enum class Kind : std::uint8_t { kInCatalog, kOrphan };

  // Returns the timer's age. A new key starts a timer at zero.
  std::uint64_t AgeMs(Kind kind, std::uint64_t key);
  // Removes the timers of that kind that were not asked for since the last call, because their
  // garbage is gone.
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
