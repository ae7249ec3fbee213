// The server's private headers, in the one order in which they compile. Engine code includes this
// file and none of them directly.
#pragma once

// clang-format off
// IWYU pragma: begin_exports
#include <my_global.h>
#include <mysql/plugin.h>
#include <sql_class.h>
#include <compat56.h>
#include <create_options.h>
#include <field.h>
#include <handler.h>
#include <item_create.h>
#include <key.h>
#include <myisampack.h>
#include <partition_info.h>
#include <ha_partition.h>
#include <rpl_filter.h>
#include <rpl_mi.h>
#include <rpl_rli.h>
#include <slave.h>
#include <sql_base.h>
#include <sql_handler.h>
#include <sql_db.h>
#include <sql_i_s.h>
#include <sql_parse.h>
#include <sql_select.h>
#include <sql_show.h>
#include <sql_table.h>
#include <sql_trigger.h>
#include <table.h>
#include <table_cache.h>
#include <transaction.h>
#include <mysql.h>
#include <mysql/plugin_audit.h>
#include <mysql/plugin_function.h>

#include "mariadb/server_versions.h"
// IWYU pragma: end_exports
// clang-format on
