// Links: tables that read a table of another namespace, which their CONNECTION option names.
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
  // The newest definition of the linked table, made into a definition of the link.
  Result<std::shared_ptr<const db::SqlDefinition>> ReadDefinition(const std::string& connection,
                                                                  const db::LockWait& wait);

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<db::Database>> databases_;
};

}  // namespace coldbase::mariadb
