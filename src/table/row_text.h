// Reading a table with no SQL server, from its stored logical schema alone.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "db/database.h"
#include "table/schema/logical_schema.h"

namespace coldbase::table {

// Fails with kMissing for a table from format 1 that no server has opened since.
Result<LogicalSchema> LogicalSchemaOf(const db::TableDefinition& definition);

// One value for each column that is not virtual, in the schema's order. Nullopt is NULL.
using TextRow = std::span<const std::optional<std::string>>;

// Calls `visit` for each row in primary key order, until it returns false.
//
// Numbers, dates and UTF-8 text appear as themselves, and a TIMESTAMP is in UTC. Where only a
// server knows the text, the stored bytes appear as a hexadecimal literal such as 0x00ff. That is
// the case for binary strings, compressed columns, plugin types, the old temporal types, and text
// in another character set unless it is all ASCII.
Status ReadRowsAsText(db::Database& database, const db::Table& stored,
                      const std::function<bool(TextRow)>& visit);

}  // namespace coldbase::table
