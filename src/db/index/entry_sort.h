#pragma once

#include <vector>

#include "db/index/memory_table.h"

namespace coldbase::db {

// By key, and the newest first within a key. Many entries are sorted on two threads.
void SortEntries(std::vector<const MemoryTable::Entry*>& entries);

}  // namespace coldbase::db
