#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>

#include "db/database.h"
#include "db/scan/scan.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// What exists once in the process, from the plugin's start to its end.
struct Engine {
  handlerton* hton = nullptr;
  std::unique_ptr<ThreadPool> pool;  // The database reads ahead and writes blocks on it.
  std::unique_ptr<db::Database> database;
  db::ScanSavings savings;
  bool embedded = false;
  std::string embedded_remedy;           // Added to the error for a table that the store lacks.
  std::atomic<bool> recovering = false;  // The server is finishing DDL that a crash cut short.
  std::set<std::string> dropped_in_recovery;  // The paths of users' tables.
};

inline Engine& TheEngine() {
  static Engine engine;
  return engine;
}

inline db::Database& TheDatabase() { return *TheEngine().database; }

}  // namespace coldbase::mariadb
