// Creates, checks, alters and deletes the HBase tables behind a CELLS table. Every change here is
// harmless to repeat.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// An attribute of the HBase tables whose row keys are in Coldbase's own encoding. Its value is the
// version of that encoding.
inline constexpr const char* kLayoutAttribute = "coldbase.layout";

// Returns the table of the rows, and then the index table if there is one.
std::vector<hbase::TableName> TablesOf(const Design& design, bool indexed);

// Checks that the namespace exists, and that neither table's name is taken.
Status CheckCreatable(const Link& link, const Design& design, bool indexed);
// Checks that the table exists with the mapped families, and is not one that only Coldbase may
// change.
Status CheckMappable(const Link& link, const Design& design);

// Each table is created with an attribute that names its `owner`. A table with another owner, or
// with none, is never changed: CreateTables fails with kAlreadyExists, and DeleteTables skips it.
Status CreateTables(const Link& link, const Design& design, bool indexed, const std::string& owner);
Status DeleteTables(const Link& link, const hbase::TableName& table, const std::string& owner);
// Adds the missing families. In the existing families, changes only the settings in which the two
// designs differ.
Status UpdateFamilies(const Link& link, const Design& before, const Design& design, bool indexed,
                      const std::string& owner);

// Flushes every region, and waits for a major compaction. `poll` may stop the waiting.
Status Compact(const Link& link, const hbase::TableName& table,
               const std::function<Status()>& poll);

}  // namespace coldbase::cells
