#include "tiering/servers/tier_status.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "sql_client/schema.h"

namespace coldbase::tiering {

Result<bool> SupportsTiers(sql::Connection& server) {
  CB_ASSIGN(const auto found, server.Query("SHOW VARIABLES WHERE variable_name = 'hbase_tier'"));
  return !found.empty();
}

Result<bool> HasTierMark(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const std::string definition, sql::DefinitionOf(server, table));
  return Contains(definition, "\n  CONSTRAINT " + sql::QuoteName(kTierMark));
}

Result<std::optional<TierStatus>> TierStatus::Read(sql::Connection& server,
                                                   const sql::TableName& table) {
  CB_ASSIGN(const bool supported, SupportsTiers(server));
  if (!supported) return std::nullopt;
  const Result<bool> marked = HasTierMark(server, table);
  if (marked.Is(ErrorCode::kNoSuchTable) || marked == false) return std::nullopt;
  if (!marked) return Fail(marked.error());
  CB_ASSIGN(const std::string json,
            server.Text(fmt::format("SELECT coldbase_tier_status({}, {})",
                                    sql::QuoteText(table.database), sql::QuoteText(table.table))));
  if (json.empty()) return std::nullopt;
  CB_ASSIGN(const auto fields,
            server.Query(fmt::format(
                "SELECT JSON_VALUE({0}, '$.cold_rows'), JSON_VALUE({0}, '$.tombstones'), "
                "JSON_VALUE({0}, '$.cold_bytes'), JSON_VALUE({0}, '$.free_bytes'), "
                "JSON_VALUE({0}, '$.tier_id'), JSON_VALUE({0}, '$.generation')",
                sql::QuoteText(json))));
  const sql::Record& row = fields.at(0);
  const std::uint64_t rows = std::max<std::int64_t>(row.Number(0) - row.Number(1), 0);
  return TierStatus{rows, ParseInteger(row.Text(2)), ParseInteger(row.Text(3)), row.Text(4),
                    row.Text(5)};
}

Result<bool> IsTiered(sql::Connection& server, const sql::TableName& table) {
  CB_ASSIGN(const auto status, TierStatus::Read(server, table));
  return status.has_value();
}

}  // namespace coldbase::tiering
