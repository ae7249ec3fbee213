// Removes this server's files and cached definitions for the tables that another server has
// dropped, renamed or redefined. workarounds/statement_audit.h says why discovery is not enough.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "mariadb/engine.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

// Call this before a client's statement is parsed. It does nothing unless the store is shared, and
// the statement may create or list names.
Status EvictDroppedTables(Engine& engine, THD* thd, std::string_view query);

// Removes the cached definition for the name, and the name's files if they are an HBASE table's.
// The caller must have an exclusive metadata lock on the name.
Status ForgetFiles(THD* thd, const std::string& name);

}  // namespace coldbase::mariadb
