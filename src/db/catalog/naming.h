// The part of the replay that keeps a catalog's names, descriptions, fences and drops in step.
#pragma once

#include <string>

#include "db/catalog/catalog.h"

namespace coldbase::db {

// The table must not be dropped, and its name must be free.
void EnterName(Catalog& catalog, const Table& table);
void LeaveName(Catalog& catalog, const Table& table, const JournalEntry& entry);

void PutFence(Catalog& catalog, const std::string& base, const JournalEntry& entry);
// Notes that the entry changes a stored table under its writer's fence, if there is one.
void BeginSwitch(Catalog& catalog, const std::string& name, const JournalEntry& entry);
// DDL that moves a table out of a fenced name or a work name goes on under the new one.
void CarryFence(Catalog& catalog, const std::string& from, const std::string& to,
                const JournalEntry& entry);

// Adds a table that still has its name to its statement's Drop. False if it could not come back.
bool JoinDrop(Catalog& catalog, const Table& table, std::uint64_t keep_ms,
              const JournalEntry& entry);

}  // namespace coldbase::db
