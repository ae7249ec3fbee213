// Copies tables from one store to another, as they were at one instant.
#pragma once

#include <string>
#include <vector>

#include "admin/inventory.h"
#include "admin/run_copy.h"

namespace coldbase::admin {

struct CopyRequest {
  Address from;
  Address to;
  std::vector<std::string> tables;  // Shell patterns for "database.table". None: all.
};

struct CopyReport {
  std::vector<SqlTable> tables;
  std::vector<std::string> notes;
  // For each table, or generation of a tiered table, that is incomplete or damaged in the source,
  // its name and what is wrong with it. The others are copied all the same.
  std::vector<std::string> left_out;
};

// Never writes to the source, and without `execute` not to the target either.
Result<CopyReport> Copy(const CopyRequest& request, bool execute, const OnBytes& on_bytes);

}  // namespace coldbase::admin
