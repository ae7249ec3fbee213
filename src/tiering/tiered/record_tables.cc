#include "tiering/tiered/record_tables.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <array>

namespace coldbase::tiering {
namespace {

constexpr std::string_view kRecordsDefinition = R"((
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  table_name VARCHAR(64) NOT NULL,
  tier_id VARCHAR(16) NOT NULL,
  kind VARCHAR(16) NOT NULL,
  partition_name VARCHAR(64) NOT NULL,
  subject MEDIUMTEXT NOT NULL,
  held_keys LONGBLOB NOT NULL,
  moved_rows BIGINT NOT NULL,
  hot_bytes BIGINT NOT NULL,
  saved_utc DATETIME(6) NOT NULL,
  partition_bounds MEDIUMTEXT NOT NULL
) ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin COMMENT 'coldbase tiers 1')";

constexpr std::array kRecordKinds{
    record_kinds::kHold, record_kinds::kMoved, record_kinds::kShrink,   record_kinds::kExpired,
    record_kinds::kName, record_kinds::kAlias, record_kinds::kUntiered, record_kinds::kReusable};

const char* RecordsTableName(bool replicated) {
  return replicated ? "coldbase_holds" : "coldbase_tiers";
}

std::string RecordsTable(const std::string& database, bool replicated) {
  return sql::TableName{database, RecordsTableName(replicated)}.Quoted();
}

Status AppendRecords(sql::Connection& server, const std::string& database, bool replicated,
                     std::vector<TierRecord>& records) {
  const std::string table = RecordsTable(database, replicated);
  const auto rows = server.Query(fmt::format(
      "SELECT kind, partition_name, subject, held_keys, moved_rows, hot_bytes, table_name, "
      "tier_id, saved_utc, TIMESTAMPDIFF(SECOND, saved_utc, UTC_TIMESTAMP()), id, "
      "partition_bounds FROM {} ORDER BY id",
      table));
  if (rows.Is(ErrorCode::kNoSuchTable)) return {};
  if (!rows) return WithContext(table, rows.error());
  for (const sql::Record& row : *rows) {
    const auto* const kind = std::ranges::find(kRecordKinds, row.Text(0));
    if (kind == kRecordKinds.end()) {
      return Fail(ErrorCode::kUnsupported,
                  fmt::format("{} has a record of the unknown kind \"{}\"; upgrade the command",
                              table, row.Text(0)));
    }
    records.push_back({.kind = *kind,
                       .partition = row.Text(1),
                       .subject = row.Text(2),
                       .held_keys = row.Text(3),
                       .rows = static_cast<std::uint64_t>(row.Number(4)),
                       .hot_bytes = static_cast<std::uint64_t>(row.Number(5)),
                       .bounds = row.Text(11),
                       .table = {database, row.Text(6)},
                       .tier = row.Text(7),
                       .saved_utc = row.Text(8),
                       .age_seconds = row.Number(9),
                       .replicated = replicated,
                       .id = row.Number(10)});
  }
  return {};
}

}  // namespace

Result<std::vector<TierRecord>> ReadTierRecords(sql::Connection& server,
                                                const std::string& database) {
  std::vector<TierRecord> records;
  for (const bool replicated : {true, false}) {
    CB_TRY(AppendRecords(server, database, replicated, records));
    CB_ASSIGN(const auto places,
              server.Query(fmt::format(
                  "SELECT table_schema FROM information_schema.tables WHERE table_name = '{}'",
                  RecordsTableName(replicated))));
    for (const sql::Record& place : places) {
      if (place.Text(0) == database) continue;
      const Status read = AppendRecords(server, place.Text(0), replicated, records);
      if (!read && server.error_number() != ER_TABLEACCESS_DENIED_ERROR) return Fail(read.error());
    }
  }
  return records;
}

Result<bool> HasTierRecords(sql::Connection& server) {
  for (const bool replicated : {true, false}) {
    CB_ASSIGN(const bool found,
              server.HasRows(
                  fmt::format("SELECT 1 FROM information_schema.tables WHERE table_name = '{}'",
                              RecordsTableName(replicated))));
    if (found) return true;
  }
  return false;
}

Status CreateTableForRecord(sql::Connection& server, const TierRecord& record) {
  return server.Run(fmt::format("CREATE TABLE IF NOT EXISTS {} {}",
                                RecordsTable(record.table.database, record.replicated),
                                kRecordsDefinition));
}

Status WriteTierRecord(sql::Connection& server, TierRecord& record) {
  if (record.saved_utc.empty()) {
    CB_ASSIGN(record.saved_utc, server.Text("SELECT UTC_TIMESTAMP(6)"));
    record.age_seconds = 0;
  }
  CB_TRY(server.Run(fmt::format(
      "REPLACE INTO {} VALUES (NULLIF({}, 0), {}, {}, {}, {}, {}, _binary{}, {}, {}, {}, {})",
      RecordsTable(record.table.database, record.replicated), record.id,
      sql::QuoteText(record.table.table), sql::QuoteText(record.tier), sql::QuoteText(record.kind),
      sql::QuoteText(record.partition), sql::QuoteText(record.subject),
      sql::QuoteText(record.held_keys), record.rows, record.hot_bytes,
      sql::QuoteText(record.saved_utc), sql::QuoteText(record.bounds))));
  if (record.id == 0) {
    CB_ASSIGN(record.id, server.Number("SELECT LAST_INSERT_ID()"));
  }
  return {};
}

Status DeleteTierRecord(sql::Connection& server, const TierRecord& record) {
  return server.Run(fmt::format("DELETE FROM {} WHERE id = {}",
                                RecordsTable(record.table.database, record.replicated), record.id));
}

}  // namespace coldbase::tiering
