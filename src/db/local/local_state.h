// The state file in a server's data directory: the server's identity, and its DDL intent log.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "base/result.h"
#include "db/local/ddl_intent.h"

namespace coldbase::db {

struct LocalState {
  ServerId server = 0;
  std::uint64_t store_id = 0;  // Of the store last used, or zero.
  std::vector<DdlIntent> ddl_intents;

  // Gives up the intents for the store last used.
  void DiscardDdlIntents() {
    std::erase_if(ddl_intents,
                  [&](const DdlIntent& intent) { return intent.store_id == store_id; });
  }

  static auto Fields(auto& self) { return std::tie(self.server, self.store_id, self.ddl_intents); }
};

// Thread-safe.
class LocalFile {
 public:
  // Reads the file, or makes it with a new server id. An empty path keeps the state in memory.
  static Result<std::unique_ptr<LocalFile>> Open(std::filesystem::path path);

  LocalState Get() const;
  // Returns what `read` returns, and spares the copy that Get makes. `read` must not use the file.
  template <typename Reader>
  auto Read(Reader read) const {
    const std::scoped_lock lock(mutex_);
    return read(state_);
  }

  enum class Durability : std::uint8_t {
    kRequired,    // The change is synced. After an error the state is as it was.
    kBestEffort,  // The same, but after an error the state is changed in memory.
    kLater,       // The state is changed in memory, and is written along with the next change.
  };
  Status Change(const std::function<void(LocalState&)>& edit,
                Durability durability = Durability::kRequired);

 private:
  std::filesystem::path path_;
  mutable std::mutex mutex_;
  LocalState state_;
};

}  // namespace coldbase::db
