#include "tiering/tiered/expiry_guard.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/cold_schema.h"
#include "tiering/archived_table/partitioning.h"
#include "tiering/archived_table/set_aside.h"
#include "tiering/archived_table/table_checksums.h"
#include "tiering/moves/partitions.h"
#include "tiering/servers/partition_ddl.h"
#include "tiering/tiered/batches.h"

namespace coldbase::tiering {
namespace {

constexpr int kMaxDropTries = 3;
// Even with the longest keys, the statement fits in the default max_allowed_packet.
constexpr std::size_t kMaxKeysInDelete = 500;

bool HaveSameColumns(const sql::Table& one, const sql::Table& other) {
  const auto traits = [](const sql::Column& column) {
    return std::tie(column.name, column.type, column.collation, column.generated,
                    column.expression);
  };
  return std::ranges::equal(one.columns, other.columns, {}, traits, traits) &&
         one.key() != nullptr && other.key() != nullptr && one.key()->parts == other.key()->parts;
}

bool HaveSameBounds(const sql::Partitioning& one, const sql::Partitioning& other) {
  const auto bounds = [](const sql::Partition& partition) {
    return std::tie(partition.name, partition.description);
  };
  return one.method == other.method && one.expression == other.expression &&
         std::ranges::equal(one.partitions, other.partitions, {}, bounds, bounds);
}

Failure PartitionHasChanged() {
  return Fail(ErrorCode::kConflict, "its rows have just changed; run again");
}

}  // namespace

ExpiryGuard::ExpiryGuard(TieredTable& table, sql::Partitioning judged)
    : table_(table),
      judged_(std::move(judged)),
      columns_(StoredColumns(table.definition(), table.definition())) {}

Status ExpiryGuard::Copy(const std::string& expired_condition,
                         const std::vector<std::string>& dropped,
                         const std::optional<RowSet>& deleted, const sql::TableName& copy) {
  std::vector<SnapshotPart> parts;
  const auto add = [&](const RowSet& rows, std::function<void(const Checksum&)> on_row) {
    parts.push_back(
        {fmt::format("{} WHERE {}", table_.Source(rows), rows.condition), std::move(on_row)});
  };
  for (const std::string& partition : dropped) {
    add({{partition}, expired_condition},
        [sum = &copied_partitions_[partition]](const Checksum& row) { *sum += row; });
  }
  if (deleted) add(*deleted, [&](const Checksum& row) { copied_rows_.push_back(row.digest[0]); });
  CB_TRY(
      CopySnapshotForRetention(table_.local(), table_.session(), table_.definition(), parts, copy));
  std::ranges::sort(copied_rows_);
  return {};
}

// It asks on the logged session, because any other could have to wait for that session's lock.
Result<TierStatus> ExpiryGuard::CheckTableIsUnchanged() {
  sql::Connection& server = table_.servers().hot();
  CB_ASSIGN(TierStatus status, table_.CheckStillHasName(server));
  CB_ASSIGN(const sql::Table definition, sql::Describe(server, table_.name()));
  CB_ASSIGN(const sql::Partitioning found, sql::PartitioningOf(server, table_.name()));
  if (HaveSameColumns(definition, table_.definition()) && HaveSameBounds(found, judged_))
    return status;
  return Fail(ErrorCode::kConflict,
              "the table's columns or partitions have just been changed; run again");
}

// A partition is too large to read under a table lock, so it is compared with the copy beforehand.
// A row that arrives after that is either hot, or has become cold in a new generation.
Result<std::uint64_t> ExpiryGuard::DropPartition(const std::string& partition) {
  for (int tries = 0; tries < kMaxDropTries; ++tries) {
    CB_ASSIGN(const TierStatus before, CheckTableIsUnchanged());
    Checksummer present(columns_);
    CB_TRY(ChecksumRows(table_.session(), table_.Source({.partitions = {partition}}), present));
    if (present.checksum() != copied_partitions_[partition]) return PartitionHasChanged();
    CB_ASSIGN(const bool dropped, DropInGeneration(partition, before.generation));
    if (!dropped) continue;
    std::erase_if(judged_.partitions,
                  [&](const sql::Partition& one) { return one.name == partition; });
    return present.checksum().rows;
  }
  return Fail(ErrorCode::kConflict, "the table's cold rows keep changing; run again");
}

Result<bool> ExpiryGuard::DropInGeneration(const std::string& partition,
                                           const std::string& generation) {
  Servers& servers = table_.servers();
  bool dropped = false;
  const auto drop = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    CB_ASSIGN(const TierStatus now, CheckTableIsUnchanged());
    if (now.generation != generation) return {};
    CB_ASSIGN(const bool has_hot_rows, HasRows(servers.hot(), table_.name(), partition));
    if (has_hot_rows) return PartitionHasChanged();
    CB_TRY(PinAutoIncrement(servers.hot(), table_.name()));
    dropped = true;
    return ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_TRY(PartitionDdl::WithLock(servers, {table_.name()}, drop));
  return dropped;
}

Result<std::uint64_t> ExpiryGuard::Delete(const RowSet& rows) {
  CB_ASSIGN(const std::uint64_t deleted,
            DeleteInBatches(table_, rows, [&](const RowSet& batch) { return DeleteBatch(batch); }));
  CB_ASSIGN(const std::uint64_t left, table_.Count(Tier::kBoth, rows));
  if (left > 0) {
    table_.servers().observer().Note(fmt::format(
        "{} changed after the copy was made; the next run takes them", FormatCount(left, "row")));
  }
  return deleted;
}

// The rows are locked while they are compared, and then deleted by key. So what is logged does not
// refer to the copy, which replicas lack.
Result<std::uint64_t> ExpiryGuard::DeleteBatch(const RowSet& batch) {
  Servers& servers = table_.servers();
  sql::Connection& server = servers.hot();
  const sql::Order order(table_.definition(), table_.definition().key()->parts);
  const IdleLimit idle_limit(servers);
  sql::Transaction transaction(server);
  CB_TRY(transaction.Begin());
  // This takes the metadata lock, which keeps DDL away until the commit.
  CB_TRY(server.Run(fmt::format("SELECT 1 FROM {} LIMIT 0 FOR UPDATE", table_.name().Quoted())));
  CB_TRY(CheckTableIsUnchanged());

  Checksummer hasher(columns_);
  std::vector<sql::Record> keys;
  const auto add_if_copied = [&](sql::Row row) -> Status {
    if (std::ranges::binary_search(copied_rows_, hasher.Hash(row).digest[0]))
      keys.push_back(order.PositionOf(row, columns_));
    return {};
  };
  const std::string select =
      fmt::format("SELECT {} FROM {} WHERE {} FOR UPDATE", sql::SelectList(columns_),
                  table_.Source(batch), batch.condition);
  CB_TRY(server.ForEach(servers.InUserTimeZone(server, select), add_if_copied));

  for (std::span<const sql::Record> rest = keys; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kMaxKeysInDelete));
    rest = rest.subspan(some.size());
    CB_TRY(server.Run(
        fmt::format("DELETE FROM {} WHERE {}", table_.Source(batch), order.OneOf(some))));
    if (server.affected_rows() != some.size()) {
      return Fail(ErrorCode::kInternal,
                  fmt::format("the keys of {} matched {}, so that batch was rolled back",
                              FormatCount(some.size(), "expired row"), server.affected_rows()));
    }
  }
  CB_TRY(transaction.Commit());
  return keys.size();
}

}  // namespace coldbase::tiering
