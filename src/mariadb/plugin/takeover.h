#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// hbase_takeover, through which `coldbase takeover` reaches the engine. It keeps no value.
st_mysql_sys_var* TakeoverVariable();

}  // namespace coldbase::mariadb
