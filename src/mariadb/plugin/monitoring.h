// What an operator can ask the engine about itself.
#pragma once

#include "mariadb/server.h"

namespace coldbase::mariadb {

// The Hbase_* status variables.
st_mysql_show_var* StatusVariables();

// SHOW ENGINE HBASE STATUS. It never waits for the store.
bool ShowStatus(handlerton* hton, THD* thd, stat_print_fn* print, ha_stat_type type);

}  // namespace coldbase::mariadb
