#include "tiering/tiered/shrink.h"

#include <fmt/core.h>

#include "tiering/moves/partitions.h"
#include "tiering/servers/partition_ddl.h"

namespace coldbase::tiering {
namespace {

// Waiting for transactions to end blocks nobody, so it may take some multiple of --lock-wait.
constexpr int kLockWaitsForTransactions = 5;

Failure TooSlowToShrink() {
  return Fail(ErrorCode::kLockTimeout, "that would block the table for longer than --lock-wait");
}

// A rebuild reads the whole partition, including the deleted rows that InnoDB has not purged yet.
// The same read without a lock shows whether that is quick.
Status CheckQuickToRead(TieredTable& table, const std::string& partition) {
  const Deadline end = Deadline::After(table.local().limits().lock_wait / 4);
  const sql::Connection::Watch watch(
      table.session(), [&]() -> Status { return end.Expired() ? TooSlowToShrink() : Status(); });
  CB_TRY(table.Count(Tier::kHot, {.partitions = {partition}}));
  return {};
}

Status RebuildPartition(TieredTable& table, const std::string& partition) {
  Servers& local = table.local();
  CB_TRY(CheckQuickToRead(table, partition));
  return PartitionDdl::WithLock(
      local, {table.name()}, [&](PartitionDdl& ddl, Deadline end) -> Status {
        CB_TRY(PinAutoIncrement(local.hot(), table.name()));
        CB_ASSIGN(const bool has_rows, HasRows(local.hot(), table.name(), partition));
        const sql::Connection::Watch watch(local.hot(), [&]() -> Status {
          return has_rows && end.Expired() ? TooSlowToShrink() : Status();
        });
        return ddl.Alter("REBUILD PARTITION " + sql::QuoteName(partition));
      });
}

}  // namespace

Status ShrinkPartitions(TieredTable& table) {
  Servers& local = table.local();
  const std::vector<TierRecord> pending = table.records().OfKind(record_kinds::kShrink);
  if (pending.empty()) return {};
  // A snapshot that is older than the rebuild would fail with error 1412, and may be a dump's.
  if (local.execute()) {
    CB_ASSIGN(const bool ended,
              AwaitOpenTransactions(local, local.limits().lock_wait * kLockWaitsForTransactions));
    if (!ended) {
      local.observer().Note("a long transaction is open, so a later run frees the disk space");
      return {};
    }
  }
  for (const TierRecord& record : pending) {
    const std::string& name = record.partition;
    const Status shrunk =
        local.RunStep({"shrink_partition", name, "shrink partition " + name}, [&]() -> Status {
          CB_TRY(RebuildPartition(table, name));
          return table.records().Remove(record);
        });
    if (!shrunk && !shrunk.Is(ErrorCode::kLockTimeout)) return shrunk;
    if (!shrunk) local.observer().Note(shrunk.error().message + "; a later run tries again");
  }
  return {};
}

}  // namespace coldbase::tiering
