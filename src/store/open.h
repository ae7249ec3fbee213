#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/result.h"
#include "store/store.h"

namespace coldbase::store {

struct Location {
  std::string hbase_uri;  // Empty for the embedded store.
  std::string hbase_namespace = "coldbase";
  std::filesystem::path embedded_file;
  // False leaves HBase's log flushed but not synced: a power cut may then lose acknowledged writes.
  bool sync_writes = true;
  // Every write is refused, and a store that is not there is kMissing.
  bool read_only = false;
};

// Checks the location's spelling only. Neither disk nor network is touched before Store::Prepare.
Result<std::unique_ptr<Store>> Open(const Location& location);

}  // namespace coldbase::store
