#include "tiering/tiered/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>

#include "base/text.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kRecordsDefinition = R"((
  table_name VARCHAR(64) NOT NULL,
  id BIGINT NOT NULL,
  kind VARCHAR(16) NOT NULL,
  partition_name VARCHAR(64) NOT NULL,
  subject MEDIUMTEXT NOT NULL,
  held_keys LONGBLOB NOT NULL,
  moved_rows BIGINT NOT NULL,
  hot_bytes BIGINT NOT NULL,
  saved_utc DATETIME NOT NULL,
  PRIMARY KEY (table_name, id)
) ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin COMMENT 'coldbase tiers 1')";

constexpr std::array kRecordKinds{record_kinds::kHold, record_kinds::kMoved, record_kinds::kShrink,
                                  record_kinds::kExpired};

}  // namespace

std::string TierRecords::RecordsTable(bool replicated) const {
  return sql::TableName{table_.database, replicated ? "coldbase_holds" : "coldbase_tiers"}.Quoted();
}

Status TierRecords::Load() {
  records_.clear();
  CB_TRY(LoadFrom(true));
  return LoadFrom(false);
}

Status TierRecords::LoadFrom(bool replicated) {
  const auto rows = local_.hot().Query(fmt::format(
      "SELECT kind, partition_name, subject, held_keys, moved_rows, hot_bytes, "
      "TIMESTAMPDIFF(SECOND, saved_utc, UTC_TIMESTAMP()), id FROM {} WHERE table_name = {} "
      "ORDER BY ABS(id)",
      RecordsTable(replicated), sql::QuoteText(table_.table)));
  if (rows.Is(ErrorCode::kNoSuchTable)) return {};
  if (!rows) return WithContext(RecordsTable(replicated), rows.error());
  for (const sql::Record& row : *rows) {
    const auto* const kind = std::ranges::find(kRecordKinds, row.Text(0));
    if (kind == kRecordKinds.end()) {
      return Fail(ErrorCode::kUnsupported,
                  fmt::format("{} has a record of the unknown kind \"{}\"; upgrade the command",
                              RecordsTable(replicated), row.Text(0)));
    }
    records_.push_back({*kind, row.Text(1), row.Text(2), row.Text(3),
                        static_cast<std::uint64_t>(row.Number(4)),
                        static_cast<std::uint64_t>(row.Number(5)), row.Number(6), row.Number(7)});
  }
  return {};
}

std::vector<TierRecord> TierRecords::OfKind(std::string_view kind) const {
  std::vector<TierRecord> found;
  std::ranges::copy_if(records_, std::back_inserter(found),
                       [&](const TierRecord& record) { return record.kind == kind; });
  return found;
}

TierRecord TierRecords::Get(std::string_view kind, const std::string& partition) const {
  for (const TierRecord& record : records_) {
    if (record.kind == kind && SameIgnoringCase(record.partition, partition)) return record;
  }
  return {.kind = kind, .partition = partition};
}

Result<std::int64_t> TierRecords::IdFor(const TierRecord& record) {
  if (record.id > 0) return record.id;
  std::int64_t highest = 0;
  for (const TierRecord& other : records_) highest = std::max(highest, std::abs(other.id));
  if (record.kind != record_kinds::kHold) return highest + 1;
  CB_ASSIGN(const bool on_replica, servers_.IsReplica());
  if (on_replica) return highest + 1;
  return record.replicated() ? record.id : -(highest + 1);
}

Status TierRecords::Save(TierRecord record) {
  CB_ASSIGN(record.id, IdFor(record));
  record.age_seconds = 0;
  if (local_.execute()) {
    sql::Connection& server = (record.replicated() ? servers_ : local_).hot();
    CB_TRY(server.Run(fmt::format("CREATE TABLE IF NOT EXISTS {} {}",
                                  RecordsTable(record.replicated()), kRecordsDefinition)));
    CB_TRY(server.Run(fmt::format(
        "REPLACE INTO {} VALUES ({}, {}, {}, {}, {}, _binary{}, {}, {}, UTC_TIMESTAMP())",
        RecordsTable(record.replicated()), sql::QuoteText(table_.table), record.id,
        sql::QuoteText(record.kind), sql::QuoteText(record.partition),
        sql::QuoteText(record.subject), sql::QuoteText(record.held_keys), record.rows,
        record.hot_bytes)));
  }
  const auto old = std::ranges::find(records_, record.id, &TierRecord::id);
  (old == records_.end() ? records_.emplace_back() : *old) = std::move(record);
  return {};
}

Status TierRecords::Remove(const TierRecord& record) {
  const std::int64_t id = record.id;
  if (id == 0) return {};
  if (record.replicated()) {
    CB_ASSIGN(const bool on_replica, servers_.IsReplica());
    if (on_replica)
      return Fail(ErrorCode::kRefused, "that hold is the primary's; release it there");
  }
  if (local_.execute()) {
    CB_TRY(
        (record.replicated() ? servers_ : local_)
            .hot()
            .Run(fmt::format("DELETE FROM {} WHERE table_name = {} AND id = {}",
                             RecordsTable(record.replicated()), sql::QuoteText(table_.table), id)));
  }
  std::erase_if(records_, [id](const TierRecord& other) { return other.id == id; });
  return {};
}

Status TierRecords::ForgetMoves(const std::string& partition) {
  CB_TRY(Remove(Get(record_kinds::kMoved, partition)));
  return Remove(Get(record_kinds::kShrink, partition));
}

Status TierRecords::Clear(bool replicated_too) {
  for (const TierRecord& record : std::vector(records_)) {
    if (replicated_too || !record.replicated()) CB_TRY(Remove(record));
  }
  return {};
}

Status TierRecords::CheckNoHoldIsLeftBehind() {
  const std::string holds = RecordsTable(true);
  const auto rows = local_.hot().Query(fmt::format(
      "SELECT table_name FROM {} WHERE BINARY table_name NOT IN (SELECT BINARY table_name FROM "
      "information_schema.tables WHERE table_schema = {}) LIMIT 1",
      holds, sql::QuoteText(table_.database)));
  if (rows.Is(ErrorCode::kNoSuchTable)) return {};
  if (!rows) return WithContext(holds, rows.error());
  if (rows->empty()) return {};
  return Fail(
      ErrorCode::kRefused,
      fmt::format("no rows expire while {0} has holds of {1}, a table that is gone. If it was "
                  "renamed, run UPDATE {0} SET table_name = 'NEW NAME' WHERE table_name = {1}. "
                  "If it was dropped, delete those rows",
                  holds, sql::QuoteText(rows->front().Text(0))));
}

}  // namespace coldbase::tiering
