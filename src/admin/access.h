// A store as a command uses it: without a server, and beside any number of them.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "db/database.h"
#include "store/open.h"

namespace coldbase::admin {

struct Address {
  std::string place;  // An HBase URI, or the path of an embedded store's file.
  std::string space = "coldbase";
  std::chrono::milliseconds timeout = std::chrono::seconds(30);

  bool in_hbase() const { return place.find("://") != std::string::npos; }
};

enum class Use : std::uint8_t { kRead, kWrite };

store::Location LocationOf(const Address& address, Use use);

class Access {
 public:
  // Reads the journal. Only kWrite makes a store that is not there, and only kRead opens a store of
  // an older format.
  static Result<std::unique_ptr<Access>> Open(const Address& address, Use use);

  db::Database& database() { return *database_; }

 private:
  ThreadPool pool_{4};
  db::Settings settings_;
  std::unique_ptr<db::Database> database_;
};

// A stored name such as "shop/order@002dlines" as "shop.order-lines". The two-letter codes that
// MariaDB gives accented letters stay as they are.
std::string Shown(const std::string& stored);

}  // namespace coldbase::admin
