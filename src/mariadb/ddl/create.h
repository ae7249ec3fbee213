// Making a table, which the server names by its path, and making it empty again.
#pragma once

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

Status CreateTable(THD* thd, const char* path, const TABLE& table, const HA_CREATE_INFO& info);
// For CREATE TABLE without columns: a link, or a table that comes back. Fills in the share.
Status CreateWithoutColumns(THD* thd, TABLE_SHARE& share, const HA_CREATE_INFO& info);
Status TruncateTable(THD* thd, const db::TableRef& table, const db::TableDefinition& definition);

}  // namespace coldbase::mariadb
