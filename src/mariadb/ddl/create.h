// Creating a table or a partition, which the server names by its path, and emptying one.
#pragma once

#include "base/result.h"
#include "db/catalog/catalog.h"
#include "mariadb/session.h"

namespace coldbase::mariadb {

Status CreateTable(Session& session, const char* path, const TABLE& table,
                   const HA_CREATE_INFO& info);
// For a CREATE TABLE without columns, which makes a link or restores a dropped table. It fills in
// the share.
Status CreateWithoutColumns(Session& session, TABLE_SHARE& share, const HA_CREATE_INFO& info);
Status TruncateTable(Session& session, const db::TableRef& table,
                     const db::TableDefinition& definition);

}  // namespace coldbase::mariadb
