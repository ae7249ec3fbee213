#pragma once

#include <memory>

#include "store/store.h"

namespace coldbase::store {

// What every store has in common. The result refuses a key or a value that some store could not
// hold, so that all refuse the same things, and turns an exception into an error.
std::unique_ptr<Store> Guard(std::unique_ptr<Store> store, bool read_only = false);

}  // namespace coldbase::store
