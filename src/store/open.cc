#include "store/open.h"

#include <utility>

#include "store/guard.h"
#include "store/hbase_store.h"
#include "store/sqlite_store.h"

namespace coldbase::store {

Result<std::unique_ptr<Store>> Open(const Location& location) {
  if (!location.hbase_uri.empty()) {
    CB_ASSIGN(std::unique_ptr<Store> store, MakeHBaseStore(location));
    return Guard(std::move(store), location.read_only);
  }
  if (!location.embedded_file.has_filename()) {
    return Fail(ErrorCode::kInvalidArgument, "the embedded store needs a file name");
  }
  return Guard(MakeSqliteStore(location.embedded_file, !location.read_only), location.read_only);
}

}  // namespace coldbase::store
