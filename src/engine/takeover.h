#pragma once

#include "engine/server.h"

namespace coldbase::engine {

// hbase_takeover, through which `coldbase takeover` reaches the engine. It keeps no value.
st_mysql_sys_var* TakeoverVariable();

}  // namespace coldbase::engine
