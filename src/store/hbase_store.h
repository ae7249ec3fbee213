// The store in an HBase namespace.
#pragma once

#include <memory>

#include "base/result.h"
#include "store/open.h"
#include "store/store.h"

namespace coldbase::store {

Result<std::unique_ptr<Store>> MakeHBaseStore(const Location& location);

}  // namespace coldbase::store
