#include "tiering/history/gate.h"

#include <fmt/core.h>

#include "base/random.h"
#include "tiering/site/locks.h"

namespace coldbase::tiering {
namespace {

constexpr unsigned kUnknownColumn = 1054;

}  // namespace

Result<std::optional<Gate>> Gate::Read(sql::Connection& hot, const Names& names) {
  const auto records = hot.Query(fmt::format(
      "SELECT archive_id, first_batch, last_batch, time_column, hot_columns FROM {} WHERE id = 1",
      names.gate.Quoted()));
  if (records.Is(ErrorCode::kNoSuchTable) || (records && records->empty())) return std::nullopt;
  if (hot.error_number() == kUnknownColumn) {
    return Fail(ErrorCode::kAlreadyExists,
                names.gate.Shown() + " was not made by Coldbase; rename it");
  }
  if (!records) return Within(names.gate.Shown(), records.error());
  const sql::Record& row = records->front();
  return Gate{row.Number(0), row.Number(1), row.Number(2), row.Text(3), row.Text(4)};
}

// InnoDB forgets a fence when it evicts the table from its cache, but it evicts none that has a
// foreign key. The name that it would give the key can be too long.
Status Gate::CreateTable(sql::Connection& hot, const Names& names) {
  return hot.Run(fmt::format(
      "CREATE TABLE IF NOT EXISTS {0} (id TINYINT PRIMARY KEY, archive_id BIGINT NOT NULL, "
      "first_batch BIGINT NOT NULL, last_batch BIGINT NOT NULL, time_column VARCHAR(64) NOT NULL, "
      "hot_columns MEDIUMTEXT NOT NULL, pin TINYINT, "
      "CONSTRAINT coldbase_pin_{1:016x} FOREIGN KEY (pin) REFERENCES {0} (id)) "
      "ENGINE=InnoDB CHARACTER SET utf8mb4 COMMENT 'coldbase gate 1'",
      names.gate.Quoted(), RandomId()));
}

Status Gate::Save(sql::Connection& hot, const Names& names) const {
  const std::string values = fmt::format(
      "archive_id = {}, first_batch = {}, last_batch = {}, time_column = {}, hot_columns = {}",
      archive_id, first_batch, last_batch, sql::QuoteText(time_column),
      sql::QuoteText(hot_columns));
  return hot.Run(fmt::format("INSERT INTO {0} SET id = 1, {1} ON DUPLICATE KEY UPDATE {1}",
                             names.gate.Quoted(), values));
}

// The addition keeps an index on the batch from being chosen.
std::string Gate::Admits() const {
  return fmt::format("{} + 0 BETWEEN {} AND {}", kBatch, first_batch, last_batch);
}

Status Fence(Site& site, const Names& names) {
  return RunDdl(site, site.hot(), names.gate,
                fmt::format("ALTER TABLE {} FORCE, ALGORITHM=INPLACE", names.gate.Quoted()));
}

}  // namespace coldbase::tiering
