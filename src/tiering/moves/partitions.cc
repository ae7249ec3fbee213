#include "tiering/moves/partitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"
#include "tiering/site/disk_space.h"
#include "tiering/site/partition_ddl.h"

namespace coldbase::tiering {
namespace {

// The first is MySQL's answer for a table that has had a column added instantly.
constexpr unsigned kExchangeAttributeDiffers = 1731;
constexpr unsigned kDefinitionsDiffer = 1736;

// A prepared XA transaction holds no lock on the table, and only a locking read sees its rows.
Result<bool> HasRowsUnderLock(History& history, const std::string& partition) {
  const auto rows = history.site().hot().Query(fmt::format(
      "SELECT 1 FROM {} LIMIT 1 FOR UPDATE NOWAIT", PartitionSource(history, partition)));
  if (rows.Is(ErrorCode::kLockTimeout)) {
    return Fail(ErrorCode::kLockTimeout,
                "a prepared XA transaction has changed it; see XA RECOVER, and finish that");
  }
  if (!rows) return Fail(rows.error());
  return !rows->empty();
}

const sql::Column* AutoIncrementColumn(History& history) {
  const sql::Columns& columns = history.hot().columns;
  const auto found = std::ranges::find_if(columns, &sql::Column::auto_increment);
  return found == columns.end() ? nullptr : &*found;
}

Status SetAutoIncrement(sql::Connection& session, const sql::TableName& table,
                        const std::string& next) {
  return session.Run(fmt::format("ALTER TABLE {} AUTO_INCREMENT = {}, ALGORITHM = {}",
                                 table.Quoted(), next,
                                 session.is_mariadb() ? "INSTANT" : "INPLACE"));
}

// Each partition keeps its own counter, so the highest could go with one that is dropped or split.
// The rows do not show which has it: one that an UPDATE moves raises no counter.
Status PinAutoIncrement(sql::Connection& session, const sql::TableName& table) {
  CB_ASSIGN(const std::string next, sql::NextAutoIncrement(session, table));
  return next.empty() ? Status() : SetAutoIncrement(session, table, next);
}

Status PinAboveStage(History& history) {
  sql::Connection& hot = history.site().hot();
  const sql::Column* id = AutoIncrementColumn(history);
  CB_ASSIGN(const std::string next, sql::NextAutoIncrement(hot, history.names().hot));
  if (id == nullptr || next.empty()) return {};
  CB_ASSIGN(const std::string above,
            hot.Text(fmt::format("SELECT GREATEST(IFNULL(MAX({}), 0) + 1, {}) FROM {}",
                                 sql::QuoteName(id->name), next, history.names().stage.Quoted())));
  return SetAutoIncrement(hot, history.names().hot, above);
}

}  // namespace

Status AddPartitions(Site& site, const sql::TableName& table, const Partitions& partitions,
                     std::span<const Period> periods) {
  const Scheme& scheme = partitions.scheme;
  const auto define = [](const std::string& name, const std::string& bound) {
    return fmt::format("PARTITION {} {}", sql::QuoteName(name),
                       bound == "IN (DEFAULT)" ? "DEFAULT" : "VALUES " + bound);
  };
  const std::string added =
      Join(periods, ", ", [&](const Period& one) { return define(one.name, scheme.Bound(one)); });
  const sql::Partition* split = partitions.Holding(periods.front());
  return PartitionDdl::WithLock(site, {table}, [&](PartitionDdl& ddl, Deadline end) -> Status {
    if (split == nullptr) return ddl.Alter(fmt::format("ADD PARTITION ({})", added));
    CB_TRY(PinAutoIncrement(site.hot(), table));
    CB_ASSIGN(const bool has_rows, HasRows(site.hot(), table, split->name));
    const sql::Connection::Watch watch(site.hot(), [&]() -> Status {
      if (!end.Expired() || !has_rows) return {};
      return Fail(ErrorCode::kInterrupted,
                  fmt::format("splitting {}, with about {}, would block the table for longer than "
                              "--lock-wait; run once with a longer one, at a quiet time",
                              split->name, Counted(split->size.rows, "row")));
    });
    // While it copies, MariaDB sends each row that no list names to the position that DEFAULT had
    // before. So DEFAULT stays in its place, and the new partitions follow it.
    const std::string rest = define(split->name, scheme.Bound(*split));
    const std::string parts = scheme.is_list() ? rest + ", " + added : added + ", " + rest;
    return ddl.Alter(
        fmt::format("REORGANIZE PARTITION {} INTO ({})", sql::QuoteName(split->name), parts));
  });
}

Result<bool> DropEmptyPartition(History& history, const std::string& partition) {
  bool has_rows = false;
  CB_ASSIGN(has_rows, HasRows(history, partition));
  if (has_rows) return false;
  // An older snapshot needs the deleted versions of rows that were archived from it.
  if (history.gate().last_batch > 0) CB_TRY(Fence(history.site(), history.names()));
  const auto drop = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    CB_ASSIGN(has_rows, HasRowsUnderLock(history, partition));
    if (has_rows) return {};
    CB_TRY(PinAutoIncrement(history.site().hot(), history.names().hot));
    return ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_TRY(PartitionDdl::WithLock(history.site(), {history.names().hot}, drop));
  return !has_rows;
}

Status RepeatPin(History& history) {
  const Names& names = history.names();
  CB_ASSIGN(const auto triggers, sql::TriggersOf(history.site().hot(), names.hot, "%"));
  if (triggers.empty() || AutoIncrementColumn(history) == nullptr) return {};
  return WithTablesLocked(history.site(), {names.hot, names.stage},
                          [&](Deadline /*end*/) { return PinAboveStage(history); });
}

Status RaiseAutoIncrementAbove(History& history, const sql::Table& table) {
  const sql::Column* id = AutoIncrementColumn(history);
  if (id == nullptr || table.Find(id->name) == nullptr) return {};
  CB_ASSIGN(const std::string above, history.cold_server().Text(fmt::format(
                                         "SELECT CAST(MAX({}) AS DECIMAL(30)) + 1 FROM {}",
                                         sql::QuoteName(id->name), table.name.Quoted())));
  sql::Connection& hot = history.site().hot();
  const sql::TableName& name = history.names().hot;
  const auto is_too_low = [&]() -> Result<std::int64_t> {
    CB_ASSIGN(const std::string next, sql::NextAutoIncrement(hot, name));
    if (above.empty() || next.empty()) return 0;
    return hot.Number(fmt::format("SELECT {} < {}", next, above));
  };
  CB_ASSIGN(const bool too_low, is_too_low());
  if (!too_low) return {};
  // Inserts may pass that id meanwhile, and the statement would then lower the counter.
  return WithTablesLocked(history.site(), {name}, [&](Deadline /*end*/) -> Status {
    CB_ASSIGN(const bool still_too_low, is_too_low());
    return still_too_low ? SetAutoIncrement(hot, name, above) : Status();
  });
}

Result<bool> FreezePartition(History& history, const std::string& partition) {
  Site& site = history.site();
  const Names& names = history.names();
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
    const unsigned error = site.hot().error_number();
    exchanged = status.has_value();
    if (exchanged) CrashPoint("exchanged");
    return error == kExchangeAttributeDiffers || error == kDefinitionsDiffer ? Status() : status;
  };
  const auto drop = [&](PartitionDdl& ddl) -> Status {
    CB_ASSIGN(const bool has_rows, HasRowsUnderLock(history, partition));
    return has_rows ? Status() : ddl.Alter("DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_ASSIGN(const auto triggers, sql::TriggersOf(site.hot(), names.hot, "%"));
  if (triggers.empty()) {
    const auto freeze = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
      CB_TRY(pin(site.hot()));
      CB_TRY(note_exchange(site.hot().Run(exchange)));
      return exchanged ? drop(ddl) : Status();
    };
    CB_TRY(PartitionDdl::WithLock(site, tables, freeze));
    return exchanged;
  }
  // Under LOCK TABLES, an exchange waits for itself if a trigger uses another table. A row that
  // came between the pin and the exchange would take its id away, for a later row to get again. So
  // the lock of the pin is handed straight to the exchange.
  const auto prepare = [&](sql::Connection& session) -> Status {
    CB_TRY(DiskReserve::ForTable(site, names.hot).Release());
    return pin(session);
  };
  CB_TRY(note_exchange(WithLockHandedOver(site, tables, prepare, exchange)));
  if (!exchanged) return false;
  const auto finish = [&](PartitionDdl& ddl, Deadline /*end*/) -> Status {
    // A late row may have come since the exchange, and been deleted again.
    CB_TRY(PinAboveStage(history));
    return drop(ddl);
  };
  CB_TRY(PartitionDdl::WithLock(site, tables, finish));
  return true;
}

}  // namespace coldbase::tiering
