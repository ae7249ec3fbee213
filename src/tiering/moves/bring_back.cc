#include "tiering/moves/bring_back.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "sql_client/inserter.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/history/survey.h"

namespace coldbase::tiering {
namespace {

constexpr std::size_t kMostKeys = 4096;

// The hot table's own columns, which say how a literal is written there.
Result<sql::Columns> ColumnsToBring(const sql::Table& hot, const sql::Table& source) {
  sql::Columns columns;
  for (const sql::Column& column : source.columns) {
    const sql::Column* twin = hot.Find(column.name);
    if (twin != nullptr && twin->generated == sql::Generated::kNo) columns.push_back(*twin);
    if (twin != nullptr || column.name == kBatch || column.generated != sql::Generated::kNo)
      continue;
    return Refuse(
        fmt::format("{} has no column {} any more, so its values would be lost; add it back, "
                    "or drop it from {}",
                    hot.name.Shown(), sql::QuoteName(column.name), source.name.Shown()));
  }
  return columns;
}

}  // namespace

Result<std::int64_t> BringBack(History& history, sql::Connection& server, const sql::Table& source,
                               const std::string& condition) {
  sql::Connection& hot = history.site().hot();
  const std::string table = history.names().hot.Quoted();

  CB_TRY(history.CheckUnaltered());
  CB_ASSIGN(const sql::Columns columns, ColumnsToBring(history.hot(), source));
  const sql::Index* key = history.hot().key();
  const auto brought = [&](const sql::KeyPart& part) {
    return std::ranges::count(columns, part.column, &sql::Column::name) == 1;
  };
  std::optional<sql::Order> order;
  if (key != nullptr && std::ranges::all_of(key->parts, brought))
    order.emplace(history.hot(), key->parts);

  // Without a key, the new rows are the difference that they make to the whole table.
  Counter written(columns);
  Counter found(columns);
  if (!order) CB_TRY(CountRows(hot, table, written));
  const std::int64_t before = written.tally().rows;

  sql::Inserter inserter(hot, history.hot(), columns);
  std::vector<sql::Record> keys;
  const auto read_back = [&]() -> Status {
    CB_TRY(inserter.Flush());
    if (!keys.empty()) CB_TRY(CountRows(hot, table + " WHERE " + order->OneOf(keys), found));
    keys.clear();
    history.site().observer().Progress("restoring", written.tally().rows - before, 0);
    return CheckInterrupt();
  };
  const auto write = [&](sql::Row row) -> Status {
    written.Add(row);
    if (order) keys.push_back(order->PositionOf(row, columns));
    CB_ASSIGN(const bool sent, inserter.Add(row));
    return sent || keys.size() == kMostKeys ? read_back() : Status();
  };
  CB_TRY(server.ForEach(fmt::format("SELECT {} FROM {} WHERE {}", sql::SelectList(columns),
                                    source.name.Quoted(), condition),
                        write));
  CB_TRY(read_back());
  if (!order) CB_TRY(CountRows(hot, table, found));
  if (found.tally() == written.tally()) return written.tally().rows - before;
  return Fail(ErrorCode::kCorrupt,
              "the rows changed on their way into the hot table, so they stay where they were; "
              "look at its column types and triggers");
}

}  // namespace coldbase::tiering
