#pragma once

#include <vector>

#include "db/index/memtable.h"

namespace coldbase::db {

// By key, and the newest first within a key. With a pool, many entries are sorted on two threads.
void SortEntries(std::vector<const MemTable::Entry*>& entries, ThreadPool* pool);

}  // namespace coldbase::db
