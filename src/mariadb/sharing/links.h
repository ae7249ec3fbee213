// Tables that read a table of another namespace.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "db/database.h"

namespace coldbase::mariadb {

// What a CONNECTION option names.
struct LinkTarget {
  db::Database* database = nullptr;
  std::string name;
};

// The namespaces that links read, each opened once and for reading only. Thread-safe.
class Links {
 public:
  // No network.
  Result<LinkTarget> Find(const std::string& connection);
  // The target's newest description, as the link's own.
  Result<std::shared_ptr<const db::Description>> Describe(const std::string& connection,
                                                          const db::LockWait& wait);
  // For the plugin's end. No LinkTarget may be in use.
  void CloseAll();

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<db::Database>> databases_;
};

Links& TheLinks();

}  // namespace coldbase::mariadb
