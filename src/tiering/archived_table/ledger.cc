#include "tiering/archived_table/ledger.h"

#include <fmt/core.h>

#include "base/text.h"
#include "sql_client/values.h"

namespace coldbase::tiering {
namespace {

constexpr std::string_view kDefinition = R"((
  archive_id BIGINT NOT NULL,
  entry BIGINT NOT NULL,
  table_name VARCHAR(64) NOT NULL,
  kind VARCHAR(24) NOT NULL,
  state VARCHAR(8) NOT NULL,
  subject MEDIUMTEXT NOT NULL,
  partition_name VARCHAR(64) NOT NULL,
  partition_bound TEXT NOT NULL,
  moved_rows BIGINT NOT NULL,
  hot_bytes BIGINT NOT NULL,
  cold_rows BIGINT NOT NULL,
  cold_digest CHAR(32) NOT NULL,
  digest_columns MEDIUMTEXT NOT NULL,
  reach_column VARCHAR(64) NOT NULL,
  reach_type CHAR(16) NOT NULL,
  reach_low LONGBLOB NOT NULL,
  reach_high LONGBLOB NOT NULL,
  oldest BIGINT NULL,
  newest BIGINT NULL,
  held_keys LONGBLOB NOT NULL,
  begun_utc DATETIME NOT NULL,
  PRIMARY KEY (archive_id, entry)
) ENGINE=InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin COMMENT 'coldbase ledger 1')";

std::string OrNull(std::optional<TimeKey> time_key) {
  return time_key ? std::to_string(*time_key) : "NULL";
}

}  // namespace

void LedgerEntry::Record(const Checksummer& checksummer) {
  cold = checksummer.checksum();
  moved_rows = cold.rows;
  columns = sql::NameList(checksummer.columns());
  oldest = checksummer.oldest();
  newest = checksummer.newest();
}

Status Ledger::Create(sql::Connection& hot, const ArchiveNames& names) {
  CB_ASSIGN(const bool exists, sql::Exists(hot, names.ledger));
  if (exists) return {};
  return hot.Run(
      fmt::format("CREATE TABLE IF NOT EXISTS {} {}", names.ledger.Quoted(), kDefinition));
}

Result<std::vector<LedgerEntry>> Ledger::Select(std::string_view condition) const {
  const std::string query = fmt::format(
      "SELECT entry, kind, state, subject, partition_name, partition_bound, moved_rows, hot_bytes, "
      "cold_rows, cold_digest, digest_columns, reach_column, reach_low, reach_high, oldest, "
      "newest, reach_type, held_keys FROM {} WHERE archive_id = {} AND ({}) ORDER BY entry",
      table_.Quoted(), archive_id_, condition);
  std::vector<LedgerEntry> entries;
  const Status read = hot_.ForEach(query, [&](sql::Row row) {
    const sql::Record record(row);
    entries.push_back({record.Number(0),
                       record.Text(1),
                       record.Text(2),
                       record.Text(3),
                       record.Text(4),
                       record.Text(5),
                       record.Number(6),
                       record.Number(7),
                       Checksum::Of(record.Number(8), record.Text(9)),
                       record.Text(10),
                       {record.Text(11), record.Text(16), record.Text(12), record.Text(13)},
                       ParseInteger(record.Text(14)),
                       ParseInteger(record.Text(15)),
                       record.Text(17)});
    return Status();
  });
  if (!read && !read.Is(ErrorCode::kNoSuchTable)) return Fail(read.error());
  return entries;
}

Result<std::vector<LedgerEntry>> Ledger::Unfinished() const {
  return Select("state IN ('open', 'stored')");
}

Result<std::vector<LedgerEntry>> Ledger::Holds() const { return Select("state = 'held'"); }

Result<std::int64_t> Ledger::Total(std::string_view aggregate, std::string_view condition) const {
  Result<std::int64_t> total =
      hot_.Number(fmt::format("SELECT {} FROM {} WHERE archive_id = {} AND ({})", aggregate,
                              table_.Quoted(), archive_id_, condition));
  return total.Is(ErrorCode::kNoSuchTable) ? 0 : total;
}

Result<std::int64_t> Ledger::LastCommittedEntry() const {
  return Total("MAX(entry)", "state <> 'open'");
}

std::string Ledger::Assignments(const LedgerEntry& entry) const {
  using sql::QuoteText;
  using std::to_string;
  const std::vector<std::pair<const char*, std::string>> values{
      {"table_name", QuoteText(source_)},
      {"kind", QuoteText(entry.kind)},
      {"state", QuoteText(entry.state)},
      {"subject", QuoteText(entry.subject)},
      {"partition_name", QuoteText(entry.partition)},
      {"partition_bound", QuoteText(entry.bound)},
      {"moved_rows", to_string(entry.moved_rows)},
      {"hot_bytes", to_string(entry.hot_bytes)},
      {"cold_rows", to_string(entry.cold.rows)},
      {"cold_digest", QuoteText(entry.cold.DigestText())},
      {"digest_columns", QuoteText(entry.columns)},
      {"reach_column", QuoteText(entry.key_range.column)},
      {"reach_type", QuoteText(entry.key_range.type)},
      {"reach_low", "_binary" + QuoteText(entry.key_range.low)},
      {"reach_high", "_binary" + QuoteText(entry.key_range.high)},
      {"oldest", OrNull(entry.oldest)},
      {"newest", OrNull(entry.newest)},
      {"held_keys", "_binary" + QuoteText(entry.held_keys)}};
  return Join(values, ", ", [](const auto& one) { return one.first + (" = " + one.second); });
}

Status Ledger::Add(LedgerEntry& entry, std::int64_t floor) {
  CB_ASSIGN(const std::int64_t last, Total("MAX(entry)"));
  entry.number = std::max(last, floor) + 1;
  CB_TRY(hot_.Run(Insertion(entry)));
  if (entry.state != states::kOpen) return {};
  // If a crash lost the entry but not the rows that are about to be copied, nothing would explain
  // those rows. An account without RELOAD cannot flush and goes on regardless: after such a crash
  // no row is lost, but the next run refuses the unexplained rows.
  static_cast<void>(FlushLog(hot_));
  return {};
}

std::string Ledger::Insertion(const LedgerEntry& entry) const {
  return fmt::format(
      "INSERT INTO {} SET archive_id = {}, entry = {}, begun_utc = UTC_TIMESTAMP(), {}",
      table_.Quoted(), archive_id_, entry.number, Assignments(entry));
}

Status Ledger::Save(const LedgerEntry& entry) {
  return hot_.Run(Insertion(entry) + " ON DUPLICATE KEY UPDATE " + Assignments(entry));
}

Status Ledger::Remove(const LedgerEntry& entry) {
  return hot_.Run(fmt::format("DELETE FROM {} WHERE archive_id = {} AND entry = {}",
                              table_.Quoted(), archive_id_, entry.number));
}

Status FlushLog(sql::Connection& hot) {
  CB_ASSIGN(const std::int64_t setting, hot.Number("SELECT @@innodb_flush_log_at_trx_commit"));
  // In MariaDB, the value 3 also flushes at each commit.
  if (setting == 1 || setting == 3) return {};
  const Status flushed = hot.Run("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS");
  if (flushed) return {};
  return WithContext(
      fmt::format(
          "with innodb_flush_log_at_trx_commit={} a crash could lose rows unless the log is "
          "flushed; grant RELOAD, or set it to 1",
          setting),
      flushed.error());
}

}  // namespace coldbase::tiering
