#pragma once

#include <cstdint>

#include "db/simulation/server.h"

namespace coldbase::db::simulation {

// A second server that is started from a server's files, and must never write to the store.
class Clone {
 public:
  enum class Kind : std::uint8_t {
    kCopy,      // File by file.
    kSnapshot,  // Of the whole device, so that nothing on the disk shows it.
  };

  // Takes the files as they are now.
  Clone(Server& original, Kind kind);

  // Starts it, has it read, change and collect what it can, and stops it. Needs a thread of its
  // own.
  void Run();

 private:
  Server server_;
  const Kind kind_;
};

}  // namespace coldbase::db::simulation
