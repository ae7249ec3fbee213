#include "tiering/moves/copy_to_hot.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "sql_client/inserter.h"
#include "sql_client/order.h"
#include "sql_client/values.h"
#include "tiering/archived_table/table_checksums.h"

namespace coldbase::tiering {
namespace {

// Inserted rows are read back by key, at most this many in one query.
constexpr std::size_t kMaxReadBackKeys = 4096;

}  // namespace

Result<sql::Columns> ColumnsToRestore(const sql::Table& hot, const sql::Table& source) {
  sql::Columns columns;
  for (const sql::Column& column : source.columns) {
    const sql::Column* counterpart = hot.Find(column.name);
    if (counterpart != nullptr && counterpart->generated == sql::Generated::kNo)
      columns.push_back(*counterpart);
    if (counterpart != nullptr || column.name == kBatch || column.generated != sql::Generated::kNo)
      continue;
    return Refuse(
        fmt::format("{} has no column {} any more, so its values would be lost; add it back, "
                    "or drop it from {}",
                    hot.name.Shown(), sql::QuoteName(column.name), source.name.Shown()));
  }
  return columns;
}

Result<std::int64_t> CopyToHotTable(ArchivedTable& archived, sql::Connection& server,
                                    const sql::Table& source, const std::string& condition) {
  sql::Connection& hot = archived.servers().hot();
  const std::string table = archived.names().hot.Quoted();

  CB_TRY(archived.CheckUnaltered());
  CB_ASSIGN(const sql::Columns columns, ColumnsToRestore(archived.hot(), source));
  const sql::Index* key = archived.hot().key();
  const auto is_copied = [&](const sql::KeyPart& part) {
    return std::ranges::count(columns, part.column, &sql::Column::name) == 1;
  };
  std::optional<sql::Order> order;
  if (key != nullptr && std::ranges::all_of(key->parts, is_copied))
    order.emplace(archived.hot(), key->parts);

  // Without a key, the inserted rows cannot be read back on their own. So the whole table is
  // checksummed before and after, in one snapshot, and must differ by exactly the inserted rows.
  Checksummer written(columns);
  Checksummer found(columns);
  if (!order) CB_TRY(ChecksumRows(hot, table, written));
  const std::int64_t rows_before = written.checksum().rows;

  sql::Inserter inserter(hot, archived.hot(), columns);
  std::vector<sql::Record> keys;
  const auto read_back = [&]() -> Status {
    CB_TRY(inserter.Flush());
    if (!keys.empty()) CB_TRY(ChecksumRows(hot, table + " WHERE " + order->OneOf(keys), found));
    keys.clear();
    archived.servers().observer().Progress("restoring", written.checksum().rows - rows_before, 0);
    return CheckInterrupt();
  };
  const auto write = [&](sql::Row row) -> Status {
    written.Add(row);
    if (order) keys.push_back(order->PositionOf(row, columns));
    CB_ASSIGN(const bool sent, inserter.Add(row));
    return sent || keys.size() == kMaxReadBackKeys ? read_back() : Status();
  };
  CB_TRY(server.ForEach(fmt::format("SELECT {} FROM {} WHERE {}", sql::SelectList(columns),
                                    source.name.Quoted(), condition),
                        write));
  CB_TRY(read_back());
  if (!order) CB_TRY(ChecksumRows(hot, table, found));
  if (found.checksum() == written.checksum()) return written.checksum().rows - rows_before;
  return Fail(ErrorCode::kCorrupt,
              "the rows changed on their way into the hot table, so they stay where they were; "
              "look at its column types and triggers");
}

}  // namespace coldbase::tiering
