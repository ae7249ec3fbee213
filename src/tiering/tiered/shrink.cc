#include "tiering/tiered/shrink.h"

#include <fmt/core.h>

#include "tiering/archived_table/table_ids.h"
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

// An account that cannot see InnoDB's ids cannot tell, and then claims no saving.
bool WasRebuiltSince(const TierRecord& reusable, const TableIds& now) {
  const TableIds then = ParseIds(reusable.subject);
  return !then.empty() && !now.empty() && !Overlap(then, now);
}

}  // namespace

Status RecordReusableSpace(TieredTable& table, std::uint64_t bytes) {
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(table.local().hot()));
  const TableIds ids = catalog.IdsOf(table.name());
  TierRecord record = table.records().Get(record_kinds::kReusable, "");
  record.hot_bytes = bytes + (WasRebuiltSince(record, ids) ? 0 : record.hot_bytes);
  record.subject = FormatIds(ids);
  return table.records().Save(std::move(record));
}

Result<std::uint64_t> ReusableSpace(TieredTable& table) {
  std::uint64_t bytes = 0;
  for (const TierRecord& record : table.records().OfKind(record_kinds::kShrink))
    bytes += record.hot_bytes;
  const TierRecord record = table.records().Get(record_kinds::kReusable, "");
  if (record.id == 0) return bytes;
  CB_ASSIGN(const InnoDbCatalog catalog, InnoDbCatalog::Read(table.local().hot()));
  return bytes + (WasRebuiltSince(record, catalog.IdsOf(table.name())) ? 0 : record.hot_bytes);
}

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
