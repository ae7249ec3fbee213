// Unsupported interface: the CHECK constraints of a table that has not been opened.
//
// Server:    Without its plugin, a table with an unknown option opens as if it had none. A tiered
//            table would then show only its hot rows. But a table whose CHECK constraint calls an
//            unknown function does not open. The server makes the handler before it parses those
//            constraints, and keeps them as text until then.
// Versions:  10.11 and 11.8.
// Source:    pack_expression in sql/unireg.cc, and parse_vcol_defs in sql/table.cc.
// Remedy:    Mark a tiered table with `CONSTRAINT coldbase_tiered CHECK (coldbase_tiered(ID))`, and
//            find the mark in that text.
// Tested by: tests/sql/tiered/test_mark.py
#pragma once

#include <string>
#include <string_view>

#include "db/catalog/definition.h"
#include "mariadb/server.h"

namespace coldbase::mariadb {

inline constexpr std::string_view kMarkName = "coldbase_tiered";

// The constraint's expression.
std::string MarkText(db::TierId tier);
// These return zero if the table has no mark. `path` has no extension, and need not exist.
db::TierId TierOf(const TABLE_SHARE& share);
db::TierId TierOfFile(THD* thd, const char* path);

}  // namespace coldbase::mariadb
