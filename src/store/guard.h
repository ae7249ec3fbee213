#pragma once

#include <memory>

#include "store/store.h"

namespace coldbase::store {

// Wraps `store` with the checks that all stores share. The wrapper refuses any key or value that
// one kind of store could not hold, so that every kind accepts the same data. It also counts
// traffic, enforces `read_only`, and turns exceptions into errors.
std::unique_ptr<Store> Guard(std::unique_ptr<Store> store, bool read_only = false);

}  // namespace coldbase::store
