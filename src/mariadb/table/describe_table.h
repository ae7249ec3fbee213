#pragma once

#include <memory>

#include "base/result.h"
#include "db/catalog/definition.h"
#include "mariadb/server.h"
#include "table/schema/table_spec.h"

namespace coldbase::mariadb {

// The server's description of a table, in the table layer's terms. The fields must point into the
// table's record[0]. Fails with kUnsupported for a column whose type cannot be stored.
Result<std::shared_ptr<const table::TableSpec>> DescribeTable(const TABLE& table);
// The same for a tiered table. Its options are InnoDB's, and its cold part is PACKED.
Result<std::shared_ptr<const table::TableSpec>> DescribeColdPart(const TABLE& table);

// Whether the stored definition was made for this table's columns, keys and options.
bool DefinitionFits(const TABLE& table, const db::TableDefinition& stored);

}  // namespace coldbase::mariadb
