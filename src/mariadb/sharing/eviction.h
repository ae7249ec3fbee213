// The server takes a name for used if it has a definition cached for it, or the .frm file of a
// partitioned table, without asking the engine, and it lists every .frm file. Only an audit plugin
// runs early enough to remove those of tables that another server has dropped.
#pragma once

#include <string>

#include "base/result.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

st_mysql_audit* EvictionDescriptor();

// Removes the cached definition of that name, and its files if they are an HBASE table's. Needs an
// exclusive metadata lock.
Status ForgetFiles(THD* thd, const std::string& base);

}  // namespace coldbase::mariadb
