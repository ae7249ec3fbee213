#include "tiering/archived_table/layout.h"

#include <fmt/core.h>

namespace coldbase::tiering {

Result<TableLayout> TableLayout::Read(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const auto rows,
            server.Query(fmt::format(
                "SELECT engine = 'HBASE', LOWER(create_options) RLIKE 'layout.?=.?cells', "
                "LOWER(create_options) RLIKE 'mapping.?=' FROM information_schema.tables WHERE "
                "table_schema = {} AND table_name = {}",
                sql::QuoteText(table.database), sql::QuoteText(table.table))));
  if (rows.empty()) return TableLayout();
  const sql::Record& row = rows.front();
  return TableLayout{row.Number(0) != 0, row.Number(1) != 0, row.Number(2) != 0};
}

}  // namespace coldbase::tiering
