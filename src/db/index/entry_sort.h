#pragma once

#include <span>

#include "db/index/memtable.h"

namespace coldbase::db {

// Sorts by key, and the newest first within a key.
void SortEntries(std::span<const MemTable::Entry*> entries);

}  // namespace coldbase::db
