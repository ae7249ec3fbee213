#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "db/database.h"
#include "db/scan/scan.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

class Links;
class Tiering;

// What exists once in the process, from the plugin's start to its end.
struct Engine {
  handlerton* hton = nullptr;
  std::unique_ptr<ThreadPool> pool;  // The database reads ahead and writes blocks on it.
  std::unique_ptr<db::Database> database;
  std::shared_ptr<Links> links;      // The other namespaces that link tables read.
  std::shared_ptr<Tiering> tiering;  // Null until every storage engine has started.
  std::optional<db::BackgroundThread> heap_trimmer;
  db::ScanSavings savings;
  // The files of all tables that were dropped up to this journal entry have been evicted.
  std::atomic<std::uint64_t> evicted_through = 0;
  bool embedded = false;
  std::string embedded_remedy;           // Added to the error for a table that the store lacks.
  std::atomic<bool> recovering = false;  // The server is finishing DDL that a crash cut short.
};

}  // namespace coldbase::mariadb
