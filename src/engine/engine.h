#pragma once

#include <atomic>
#include <memory>

#include "db/database.h"
#include "engine/server.h"

namespace coldbase::engine {

// What exists once in the process, from the plugin's start to its end.
struct Engine {
  handlerton* hton = nullptr;
  std::unique_ptr<db::Database> database;
  bool embedded = false;
  std::atomic<bool> recovering = false;  // The server is finishing DDL that a crash cut short.
};

inline Engine& TheEngine() {
  static Engine engine;
  return engine;
}

inline db::Database& TheDatabase() { return *TheEngine().database; }

}  // namespace coldbase::engine
