// The entry points of tiered tables.
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// These come after InnoDB has started, and before it shuts down. Both are harmless to repeat.
void StartTiering();
void StopTiering();

// The descriptors of the function plugins.
Plugin_function* MarkDescriptor();
Plugin_function* PickDescriptor();
Plugin_function* MoveDescriptor();
Plugin_function* AdoptDescriptor();
Plugin_function* TierStatusDescriptor();

}  // namespace coldbase::mariadb
