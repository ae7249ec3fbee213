// The handlerton's callbacks for DDL, for DDL recovery and for table discovery.
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

void InstallDdlHooks(handlerton& hton);

// The audit plugin that evicts the tables which other servers have dropped.
st_mysql_audit* EvictionDescriptor();

}  // namespace coldbase::mariadb
