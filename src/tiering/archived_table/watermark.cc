#include "tiering/archived_table/watermark.h"

#include <fmt/core.h>

#include "base/random.h"
#include "tiering/servers/locks.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kUnknownColumn = 1054;

}  // namespace

Result<std::optional<Watermark>> Watermark::Read(sql::Connection& hot, const ArchiveNames& names) {
  const auto records = hot.Query(fmt::format(
      "SELECT archive_id, first_batch, last_batch, time_column, hot_columns FROM {} WHERE id = 1",
      names.watermark.Quoted()));
  if (records.Is(ErrorCode::kNoSuchTable) || (records && records->empty())) return std::nullopt;
  if (hot.error_number() == kUnknownColumn) {
    return Fail(ErrorCode::kAlreadyExists,
                names.watermark.Shown() + " was not made by Coldbase; rename it");
  }
  if (!records) return WithContext(names.watermark.Shown(), records.error());
  const sql::Record& row = records->front();
  return Watermark{row.Number(0), row.Number(1), row.Number(2), row.Text(3), row.Text(4)};
}

// The snapshot barrier relies on InnoDB remembering that the table was rebuilt. InnoDB forgets that
// when it evicts the table from its cache, but it never evicts a table with a foreign key. So the
// table has a foreign key to itself. The key is given a name, because the default name can be too
// long.
Status Watermark::CreateTable(sql::Connection& hot, const ArchiveNames& names) {
  return hot.Run(fmt::format(
      "CREATE TABLE IF NOT EXISTS {0} (id TINYINT PRIMARY KEY, archive_id BIGINT NOT NULL, "
      "first_batch BIGINT NOT NULL, last_batch BIGINT NOT NULL, time_column VARCHAR(64) NOT NULL, "
      "hot_columns MEDIUMTEXT NOT NULL, pin TINYINT, "
      "CONSTRAINT coldbase_pin_{1:016x} FOREIGN KEY (pin) REFERENCES {0} (id)) "
      "ENGINE=InnoDB CHARACTER SET utf8mb4 COMMENT 'coldbase gate 1'",
      names.watermark.Quoted(), RandomId()));
}

Status Watermark::Save(sql::Connection& hot, const ArchiveNames& names) const {
  const std::string values = fmt::format(
      "archive_id = {}, first_batch = {}, last_batch = {}, time_column = {}, hot_columns = {}",
      archive_id, first_batch, last_batch, sql::QuoteText(time_column),
      sql::QuoteText(hot_columns));
  return hot.Run(fmt::format("INSERT INTO {0} SET id = 1, {1} ON DUPLICATE KEY UPDATE {1}",
                             names.watermark.Quoted(), values));
}

// The "+ 0" keeps the optimizer from choosing an index on the batch column.
std::string Watermark::VisibleRows() const {
  return fmt::format("{} + 0 BETWEEN {} AND {}", kBatch, first_batch, last_batch);
}

Status RunSnapshotBarrier(Servers& servers, const ArchiveNames& names) {
  return RunDdl(servers, servers.hot(), names.watermark,
                fmt::format("ALTER TABLE {} FORCE, ALGORITHM=INPLACE", names.watermark.Quoted()));
}

}  // namespace coldbase::tiering
