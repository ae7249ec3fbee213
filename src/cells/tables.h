// The HBase tables behind a CELLS table. Every change here is harmless to repeat.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "cells/design.h"

namespace coldbase::cells {

// On tables whose keys and indexes are Coldbase's. Its value is their version.
inline constexpr const char* kLayoutMark = "coldbase.layout";

// The rows' table, and then the index table if there is one.
std::vector<hbase::TableName> TablesOf(const Design& design, bool indexed);

// That the namespace is there, and that neither name is taken.
Status CheckCreatable(const Link& link, const Design& design, bool indexed);
// That the table is there with the mapped families, and is not one that only Coldbase may change.
Status CheckMappable(const Link& link, const Design& design);

// Tables carry the mark of their `owner`. One with another mark, or none, is never changed: it is
// kAlreadyExists here, and counts as gone for DeleteTables.
Status CreateTables(const Link& link, const Design& design, bool indexed, const std::string& owner);
Status DeleteTables(const Link& link, const hbase::TableName& table, const std::string& owner);
// Adds the families that are missing, and gives the others the settings in which the designs
// differ.
Status UpdateFamilies(const Link& link, const Design& before, const Design& design, bool indexed,
                      const std::string& owner);

// Flushes every region, and waits for a major compaction. `poll` may stop the waiting.
Status Compact(const Link& link, const hbase::TableName& table,
               const std::function<Status()>& poll);

}  // namespace coldbase::cells
