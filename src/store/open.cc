#include "store/open.h"

#include "store/sqlite_store.h"

namespace coldbase::store {

Result<std::unique_ptr<Store>> Open(const Location& location) {
  if (!location.hbase_uri.empty()) {
    return Fail(ErrorCode::kUnsupported, "this build has only the embedded store");
  }
  if (!location.embedded_file.has_filename()) {
    return Fail(ErrorCode::kInvalidArgument, "the embedded store needs a file name");
  }
  return MakeSqliteStore(location.embedded_file);
}

}  // namespace coldbase::store
