// The tables that the engine adds to information_schema. Each function fills in an ST_SCHEMA_TABLE.
#pragma once

namespace coldbase::mariadb {

int InitializeTablesView(void* schema_table);
int InitializeRegionsView(void* schema_table);
int InitializeDroppedView(void* schema_table);

}  // namespace coldbase::mariadb
