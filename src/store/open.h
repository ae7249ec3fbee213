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
  // If set, every write is refused, and Prepare returns kMissing instead of creating the store.
  bool read_only = false;
};

// Only validates the syntax of `location`. Neither the disk nor the network is used before
// Store::Prepare.
Result<std::unique_ptr<Store>> Open(const Location& location);

}  // namespace coldbase::store
