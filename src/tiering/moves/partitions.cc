#include "tiering/moves/partitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/servers/disk_space.h"
#include "tiering/servers/partition_ddl.h"

namespace coldbase::tiering {
namespace {

// The errors with which a server refuses EXCHANGE PARTITION. MySQL gives the first for a table that
// has had a column added instantly.
constexpr unsigned kExchangeAttributeDiffers = 1731;
constexpr unsigned kDefinitionsDiffer = 1736;

// A prepared XA transaction can have uncommitted rows in the partition while it holds no lock on
// the table. Only a locking read notices those rows.
Result<bool> HasRowsUnderLock(ArchivedTable& archived, const std::string& partition) {
  const auto rows = archived.servers().hot().Query(fmt::format(
      "SELECT 1 FROM {} LIMIT 1 FOR UPDATE NOWAIT", PartitionSource(archived, partition)));
  if (rows.Is(ErrorCode::kLockTimeout)) {
    return Fail(ErrorCode::kLockTimeout,
                "a prepared XA transaction has changed it; see XA RECOVER, and finish that");
  }
  if (!rows) return Fail(rows.error());
  return !rows->empty();
}

const sql::Column* AutoIncrementColumn(ArchivedTable& archived) {
  const sql::Columns& columns = archived.hot().columns;
  const auto found = std::ranges::find_if(columns, &sql::Column::auto_increment);
  return found == columns.end() ? nullptr : &*found;
}

Status SetAutoIncrement(sql::Connection& session, const sql::TableName& table,
                        const std::string& next) {
  return session.Run(fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}, ALGORITHM = {}",
                                 table.Quoted(), next,
                                 session.is_mariadb() ? "INSTANT" : "INPLACE"));
}

// Like PinAutoIncrement, with a value that is also above every id in the staging table.
Status PinAboveStage(ArchivedTable& archived) {
  sql::Connection& hot = archived.servers().hot();
  const sql::Column* id = AutoIncrementColumn(archived);
  CB_ASSIGN(const std::string next, sql::NextAutoIncrement(hot, archived.names().hot));
  if (id == nullptr || next.empty()) return {};
  CB_ASSIGN(const std::string above,
            hot.Text(fmt::format("SELECT GREATEST(IFNULL(MAX({}), 0) + 1, {}) FROM {}",
                                 sql::QuoteName(id->name), next, archived.names().stage.Quoted())));
  return SetAutoIncrement(hot, archived.names().hot, above);
}

}  // namespace

Status PinAutoIncrement(sql::Connection& session, const sql::TableName& table) {
  CB_ASSIGN(const std::string next, sql::NextAutoIncrement(session, table));
  return next.empty() ? Status() : SetAutoIncrement(session, table, next);
}

Status AddPartitions(Servers& servers, const sql::TableName& table, const Partitions& partitions,
                     std::span<const Period> periods) {
  const Scheme& scheme = partitions.scheme;
  const auto define = [](const std::string& name, const std::string& bound) {
    return fmt::format("PARTITION {} {}", sql::QuoteName(name),
                       bound == "IN (DEFAULT)" ? "DEFAULT" : "VALUES " + bound);
  };
  const std::string added =
      Join(periods, ", ", [&](const Period& one) { return define(one.name, scheme.Bound(one)); });
  const sql::Partition* split = partitions.Holding(periods.front());
  return PartitionDdl::WithLock(servers, {table}, [&](PartitionDdl& ddl, Deadline end) -> Status {
    if (split == nullptr) return ddl.Alter(fmt::format("ADD PARTITION ({})", added));
    CB_TRY(PinAutoIncrement(servers.hot(), table));
    CB_ASSIGN(const bool has_rows, HasRows(servers.hot(), table, split->name));
    const sql::Connection::Watch watch(servers.hot(), [&]() -> Status {
      if (!end.Expired() || !has_rows) return {};
      return Fail(ErrorCode::kInterrupted,
                  fmt::format("splitting {}, with about {}, would block the table for longer than "
                              "--lock-wait; run once with a longer one, at a quiet time",
                              split->name, FormatCount(split->size.rows, "row")));
    });
    // While MariaDB reorganizes a LIST table, it sends each row that no list names to the position
    // that the DEFAULT partition had before. So DEFAULT must keep its position, and the new
    // partitions follow it.
    const std::string rest = define(split->name, scheme.Bound(*split));
    const std::string parts = scheme.is_list() ? rest + ", " + added : added + ", " + rest;
    return ddl.Alter(
        fmt::format("REORGANIZE PARTITION {} INTO ({})", sql::QuoteName(split->name), parts));
  });
}

Result<bool> DropEmptyPartition(ArchivedTable& archived, const std::string& partition) {
  bool has_rows = false;
  CB_ASSIGN(has_rows, HasRows(archived, partition));
  if (has_rows) return false;
  // If rows were archived from this partition one by one, an older snapshot still reads their
  // deleted versions here and not in the cold table. Such snapshots must end before the partition
  // goes.
  if (archived.watermark().last_batch > 0)
    CB_TRY(RunSnapshotBarrier(archived.servers(), archived.names()));
  const auto drop = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    CB_ASSIGN(has_rows, HasRowsUnderLock(archived, partition));
    if (has_rows) return {};
    CB_TRY(PinAutoIncrement(archived.servers().hot(), archived.names().hot));
    return ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_TRY(PartitionDdl::WithLock(archived.servers(), {archived.names().hot}, drop));
  return !has_rows;
}

Status RepinAutoIncrement(ArchivedTable& archived) {
  const ArchiveNames& names = archived.names();
  CB_ASSIGN(const auto triggers, sql::TriggersOf(archived.servers().hot(), names.hot, "%"));
  if (triggers.empty() || AutoIncrementColumn(archived) == nullptr) return {};
  return WithTablesLocked(archived.servers(), {names.hot, names.stage},
                          [&](Deadline /*end*/) { return PinAboveStage(archived); });
}

Status RaiseAutoIncrementAbove(ArchivedTable& archived, const sql::Table& table) {
  const sql::Column* id = AutoIncrementColumn(archived);
  if (id == nullptr || table.Find(id->name) == nullptr) return {};
  CB_ASSIGN(const std::string above, archived.cold_server().Text(fmt::format(
                                         "SELECT CAST(MAX({}) AS DECIMAL(30)) + 1 FROM {}",
                                         sql::QuoteName(id->name), table.name.Quoted())));
  sql::Connection& hot = archived.servers().hot();
  const sql::TableName& name = archived.names().hot;
  const auto is_too_low = [&]() -> Result<std::int64_t> {
    CB_ASSIGN(const std::string next, sql::NextAutoIncrement(hot, name));
    if (above.empty() || next.empty()) return 0;
    return hot.Number(fmt::format("SELECT {} < {}", next, above));
  };
  CB_ASSIGN(const bool too_low, is_too_low());
  if (!too_low) return {};
  // The test is repeated under the lock. Inserts may have passed that id meanwhile, and the
  // statement would then lower the counter.
  return WithTablesLocked(archived.servers(), {name}, [&](Deadline /*end*/) -> Status {
    CB_ASSIGN(const bool still_too_low, is_too_low());
    return still_too_low ? SetAutoIncrement(hot, name, above) : Status();
  });
}

Result<bool> DetachPartition(ArchivedTable& archived, const std::string& partition) {
  Servers& servers = archived.servers();
  const ArchiveNames& names = archived.names();
  const std::vector<sql::TableName> tables{names.hot, names.stage};
  const std::string exchange =
      fmt::format("ALTER TABLE {} EXCHANGE PARTITION {} WITH TABLE {}", names.hot.Quoted(),
                  sql::QuoteName(partition), names.stage.Quoted());
  const auto pin = [&](sql::Connection& session) -> Status {
    CB_TRY(PinAutoIncrement(session, names.hot));
    CrashPoint("pinned");
    return {};
  };
  bool exchanged = false;
  const auto note_exchange = [&](const Status& status) -> Status {
    const unsigned error = servers.hot().error_number();
    exchanged = status.has_value();
    if (exchanged) CrashPoint("exchanged");
    return error == kExchangeAttributeDiffers || error == kDefinitionsDiffer ? Status() : status;
  };
  const auto drop = [&](PartitionDdl& ddl) -> Status {
    CB_ASSIGN(const bool has_rows, HasRowsUnderLock(archived, partition));
    return has_rows ? Status() : ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_ASSIGN(const auto triggers, sql::TriggersOf(servers.hot(), names.hot, "%"));
  if (triggers.empty()) {
    const auto detach = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
      CB_TRY(pin(servers.hot()));
      CB_TRY(note_exchange(servers.hot().Run(exchange)));
      return exchanged ? drop(ddl) : Status();
    };
    CB_TRY(PartitionDdl::WithLock(servers, tables, detach));
    return exchanged;
  }
  // If a trigger uses another table, EXCHANGE PARTITION under LOCK TABLES waits for itself. But the
  // table must stay locked from the pin to the exchange: a row inserted between them would leave
  // with the partition's counter, and a later row could get the same id. So a second session locks
  // and pins, and hands its lock straight to the exchange.
  const auto prepare = [&](sql::Connection& session) -> Status {
    CB_TRY(DiskReserve::ForTable(servers, names.hot).Release());
    return pin(session);
  };
  CB_TRY(note_exchange(WithLockHandedOver(servers, tables, prepare, exchange)));
  if (!exchanged) return false;
  const auto finish = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    // The table was unlocked after the exchange. A row may have been inserted into the emptied
    // partition and deleted again, which leaves the highest counter there.
    CB_TRY(PinAboveStage(archived));
    return drop(ddl);
  };
  CB_TRY(PartitionDdl::WithLock(servers, tables, finish));
  return true;
}

}  // namespace coldbase::tiering
