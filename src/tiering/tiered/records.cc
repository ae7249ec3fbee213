#include "tiering/tiered/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

std::string TierRecords::RecordsTable() const {
  return sql::TableName{table_.database, "coldbase_tiers"}.Quoted();
}

Status TierRecords::Load() {
  records_.clear();
  const auto rows = local_.hot().Query(fmt::format(
      "SELECT kind, partition_name, subject, held_keys, moved_rows, hot_bytes, "
      "TIMESTAMPDIFF(SECOND, saved_utc, UTC_TIMESTAMP()), id FROM {} WHERE table_name = {} "
      "ORDER BY id",
      RecordsTable(), sql::QuoteText(table_.table)));
  if (rows.Is(ErrorCode::kNoSuchTable)) return {};
  if (!rows) return WithContext(RecordsTable(), rows.error());
  for (const sql::Record& row : *rows) {
    const auto* const kind = std::ranges::find(kRecordKinds, row.Text(0));
    if (kind == kRecordKinds.end()) {
      return Fail(ErrorCode::kUnsupported,
                  fmt::format("{} has a record of the unknown kind \"{}\"; upgrade the command",
                              RecordsTable(), row.Text(0)));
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

Status TierRecords::Save(TierRecord record) {
  if (record.id == 0) record.id = records_.empty() ? 1 : records_.back().id + 1;
  record.age_seconds = 0;
  if (local_.execute()) {
    sql::Connection& server = local_.hot();
    CB_TRY(server.Run(
        fmt::format("CREATE TABLE IF NOT EXISTS {} {}", RecordsTable(), kRecordsDefinition)));
    CB_TRY(server.Run(fmt::format(
        "REPLACE INTO {} VALUES ({}, {}, {}, {}, {}, _binary{}, {}, {}, UTC_TIMESTAMP())",
        RecordsTable(), sql::QuoteText(table_.table), record.id, sql::QuoteText(record.kind),
        sql::QuoteText(record.partition), sql::QuoteText(record.subject),
        sql::QuoteText(record.held_keys), record.rows, record.hot_bytes)));
  }
  const auto old = std::ranges::find(records_, record.id, &TierRecord::id);
  (old == records_.end() ? records_.emplace_back() : *old) = std::move(record);
  return {};
}

Status TierRecords::Remove(const TierRecord& record) {
  const std::int64_t id = record.id;
  if (id == 0) return {};
  if (local_.execute()) {
    CB_TRY(local_.hot().Run(fmt::format("DELETE FROM {} WHERE table_name = {} AND id = {}",
                                        RecordsTable(), sql::QuoteText(table_.table), id)));
  }
  std::erase_if(records_, [id](const TierRecord& other) { return other.id == id; });
  return {};
}

Status TierRecords::ForgetMoves(const std::string& partition) {
  CB_TRY(Remove(Get(record_kinds::kMoved, partition)));
  return Remove(Get(record_kinds::kShrink, partition));
}

Status TierRecords::Clear() {
  while (!records_.empty()) CB_TRY(Remove(records_.back()));
  return {};
}

}  // namespace coldbase::tiering
