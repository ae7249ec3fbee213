#pragma once

#include <vector>

#include "db/index/memtable.h"

namespace coldbase::db {

// Sorts by key, and the newest first within a key. With a pool, a large input is sorted on two
// threads.
void SortEntries(std::vector<const MemTable::Entry*>& entries, ThreadPool* pool);

}  // namespace coldbase::db
