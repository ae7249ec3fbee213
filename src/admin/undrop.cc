#include "admin/undrop.h"

#include <fmt/core.h>

namespace coldbase::admin {

Result<std::vector<Dropped>> ListDropped(sql::Connection& connection) {
  CB_ASSIGN(
      const auto records,
      connection.Query("SELECT MIN(table_schema), MIN(table_name), drop_id, COUNT(partition_name), "
                       "SUM(table_rows), SUM(stored_bytes), MIN(dropped_at), MIN(kept_until) FROM "
                       "information_schema.hbase_dropped GROUP BY drop_id, BINARY table_schema, "
                       "BINARY table_name ORDER BY drop_id, 1, 2"));
  std::vector<Dropped> all;
  for (const sql::Record& record : records) {
    all.push_back({{record.Text(0), record.Text(1)},
                   record.Number(2),
                   record.Number(3),
                   record.Number(4),
                   record.Number(5),
                   record.Text(6),
                   record.Text(7)});
  }
  return all;
}

Result<Dropped> Undrop(sql::Connection& connection, const sql::TableName& table,
                       const UndropRequest& request, bool execute) {
  CB_ASSIGN(auto drops, ListDropped(connection));
  std::erase_if(drops, [&](const Dropped& drop) {
    return drop.name != table || (request.id != 0 && drop.id != request.id);
  });
  if (drops.empty()) {
    return Fail(ErrorCode::kNoSuchTable,
                fmt::format("no such drop of {} is kept; `coldbase undrop` lists those that are, "
                            "for hbase_drop_retention seconds",
                            table.Shown()));
  }
  const sql::TableName name = request.as.value_or(table);
  CB_ASSIGN(
      const bool taken,
      connection.HasRows(fmt::format(
          "SELECT 1 FROM information_schema.tables WHERE table_schema = {} AND table_name = {}",
          sql::QuoteText(name.database), sql::QuoteText(name.table))));
  if (taken)
    return Fail(ErrorCode::kAlreadyExists, name.Shown() + " exists; give another name with --as");
  if (!execute) return drops.back();
  CB_ASSIGN(const bool has_database,
            connection.HasRows("SELECT 1 FROM information_schema.schemata WHERE schema_name = " +
                               sql::QuoteText(name.database)));
  if (!has_database) CB_TRY(connection.Run("CREATE DATABASE " + sql::QuoteName(name.database)));
  CB_TRY(connection.Run(
      fmt::format("CREATE TABLE {} ENGINE=HBASE UNDROP={} DROP_ID={}", name.Quoted(),
                  sql::QuoteText(table.database + '/' + table.table), drops.back().id)));
  return drops.back();
}

}  // namespace coldbase::admin
