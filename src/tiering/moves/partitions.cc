#include "tiering/moves/partitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/crash_point.h"
#include "base/text.h"

namespace coldbase::tiering {
namespace {

// The first is MySQL's answer for a table that has had a column added instantly.
constexpr unsigned kExchangeAttributeDiffers = 1731;
constexpr unsigned kDefinitionsDiffer = 1736;

Status Alter(History& history, const std::string& change) {
  return history.site().hot().Run(
      fmt::format("ALTER TABLE {} {}", history.names().hot.Quoted(), change));
}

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

Status SetAutoIncrement(History& history, const std::string& next) {
  return Alter(history, fmt::format("AUTO_INCREMENT = {}, ALGORITHM = {}", next,
                                    history.hot().on_mariadb ? "INSTANT" : "INPLACE"));
}

// Each partition keeps its own counter, so the highest could go with one that is dropped or split.
// The rows do not show which has it: one that an UPDATE moves raises no counter.
Status PinAutoIncrement(History& history) {
  CB_ASSIGN(const std::string next,
            sql::NextAutoIncrement(history.site().hot(), history.names().hot));
  return next.empty() ? Status() : SetAutoIncrement(history, next);
}

Status PinAboveStage(History& history) {
  sql::Connection& hot = history.site().hot();
  const sql::Column* id = AutoIncrementColumn(history);
  CB_ASSIGN(const std::string next, sql::NextAutoIncrement(hot, history.names().hot));
  if (id == nullptr || next.empty()) return {};
  CB_ASSIGN(const std::string above,
            hot.Text(fmt::format("SELECT GREATEST(IFNULL(MAX({}), 0) + 1, {}) FROM {}",
                                 sql::QuoteName(id->name), next, history.names().stage.Quoted())));
  return SetAutoIncrement(history, above);
}

// If adding partitions fails while another thread holds the table, MariaDB keeps a definition that
// points into freed memory, and later ALTERs fail. Unlike FLUSH TABLES, this needs no RELOAD.
void EvictDefinition(History& history) {
  if (!history.hot().on_mariadb) return;
  static_cast<void>(WithLockCap(history.site(), history.names().hot,
                                [&] { return Alter(history, "ENABLE KEYS"); }));
}

}  // namespace

Status AddPartitions(History& history, const Partitions& partitions,
                     std::span<const Period> periods) {
  const Scheme& scheme = partitions.scheme;
  const auto define = [](const std::string& name, const std::string& bound) {
    return fmt::format("PARTITION {} {}", sql::QuoteName(name),
                       bound == "IN (DEFAULT)" ? "DEFAULT" : "VALUES " + bound);
  };
  const std::string added =
      Join(periods, ", ", [&](const Period& one) { return define(one.name, scheme.Bound(one)); });
  const sql::Partition* split = partitions.Holding(periods.front());
  Site& site = history.site();
  bool began = false;
  const auto add = [&](Deadline end) -> Status {
    began = true;
    if (split == nullptr) return Alter(history, fmt::format("ADD PARTITION ({})", added));
    CB_TRY(PinAutoIncrement(history));
    CB_ASSIGN(const bool has_rows, HasRows(history, split->name));
    const sql::Connection::Watch watch(site.hot(), [&]() -> Status {
      if (!end.Expired() || !has_rows) return {};
      return Fail(ErrorCode::kInterrupted,
                  fmt::format("splitting {}, with about {}, would block the table for longer than "
                              "--lock-wait; run once with a longer one, at a quiet time",
                              split->name, Counted(split->size.rows, "row")));
    });
    return Alter(history,
                 fmt::format("REORGANIZE PARTITION {} INTO ({}, {})", sql::QuoteName(split->name),
                             added, define(split->name, scheme.Bound(*split))));
  };
  Status status = WithTablesLocked(site, {history.names().hot}, add);
  if (!status && began) EvictDefinition(history);
  return status;
}

Result<bool> DropEmptyPartition(History& history, const std::string& partition) {
  bool has_rows = false;
  CB_ASSIGN(has_rows, HasRows(history, partition));
  if (has_rows) return false;
  // An older snapshot needs the deleted versions of rows that were archived from it.
  if (history.gate().last_batch > 0) CB_TRY(Fence(history.site(), history.names()));
  const auto drop = [&](Deadline /*end*/) -> Status {
    CB_ASSIGN(has_rows, HasRowsUnderLock(history, partition));
    if (has_rows) return {};
    CB_TRY(PinAutoIncrement(history));
    return Alter(history, "DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_TRY(WithTablesLocked(history.site(), {history.names().hot}, drop));
  return !has_rows;
}

Status RepeatPin(History& history) {
  const Names& names = history.names();
  CB_ASSIGN(const auto triggers, sql::TriggersOf(history.site().hot(), names.hot, "%"));
  if (triggers.empty() || AutoIncrementColumn(history) == nullptr) return {};
  return WithTablesLocked(history.site(), {names.hot, names.stage},
                          [&](Deadline /*end*/) { return PinAboveStage(history); });
}

Result<bool> FreezePartition(History& history, const std::string& partition) {
  Site& site = history.site();
  const Names& names = history.names();
  bool exchanged = false;
  const auto pin = [&](Deadline /*end*/) { return PinAutoIncrement(history); };
  const auto exchange = [&]() -> Status {
    CrashPoint("pinned");
    Status status = Alter(history, fmt::format("EXCHANGE PARTITION {} WITH TABLE {}",
                                               sql::QuoteName(partition), names.stage.Quoted()));
    const unsigned error = site.hot().error_number();
    exchanged = status.has_value();
    if (exchanged) CrashPoint("exchanged");
    return error == kExchangeAttributeDiffers || error == kDefinitionsDiffer ? Status() : status;
  };
  const auto drop = [&]() -> Status {
    CB_ASSIGN(const bool has_rows, HasRowsUnderLock(history, partition));
    return has_rows ? Status() : Alter(history, "DROP PARTITION " + sql::QuoteName(partition));
  };
  CB_ASSIGN(const auto triggers, sql::TriggersOf(site.hot(), names.hot, "%"));
  if (triggers.empty()) {
    const auto freeze = [&](Deadline end) -> Status {
      CB_TRY(pin(end));
      CB_TRY(exchange());
      return exchanged ? drop() : Status();
    };
    CB_TRY(WithTablesLocked(site, {names.hot, names.stage}, freeze));
    return exchanged;
  }
  // Under LOCK TABLES, an exchange waits for itself if a trigger uses another table. So each step
  // has its own lock, and the counter is pinned again for a row that came between them.
  CB_TRY(WithTablesLocked(site, {names.hot}, pin));
  CB_TRY(WithLockCap(site, names.hot, exchange));
  if (!exchanged) return false;
  const auto finish = [&](Deadline /*end*/) -> Status {
    CB_TRY(PinAboveStage(history));
    return drop();
  };
  CB_TRY(WithTablesLocked(site, {names.hot, names.stage}, finish));
  return true;
}

}  // namespace coldbase::tiering
