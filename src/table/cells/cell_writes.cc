#include "table/cells/cell_writes.h"

#include <algorithm>

#include "cells/writer.h"
#include "table/cells/cell_store.h"
#include "table/cells/future_cells.h"

namespace coldbase::table {
namespace {

// Whether an update gives a mapped row another key or timestamp.
Result<bool> MovesCells(const RowMapping& mapping, const CellSchema& cells, format::Row before,
                        format::Row after) {
  if (!cells.design.mapped()) return false;
  const auto differs = [&](const IndexPart& part) {
    return before[part.column] != after[part.column];
  };
  if (std::ranges::none_of(mapping.indexes.front().parts, differs)) {
    return cells::ExplicitTimestamp(cells.design, before) !=
           cells::ExplicitTimestamp(cells.design, after);
  }
  if (cells.mapped_key) return true;
  // Without a declared key, the server does not know that its scan may meet the moved row again.
  return Fail(
      ErrorCode::kUnsupported,
      "changing the key of a mapped table without a PRIMARY KEY is not supported; declare one");
}

// Makes the commit newer than the cells of the row that it replaces.
Status OvertakeOldRow(const cells::Design& design, db::Database& database,
                      const RowChange& change) {
  if (design.shape == cells::Shape::kVersions) return {};
  const std::int64_t newest = std::max(
      change.written_at, cells::ExplicitTimestamp(design, change.before.front()).value_or(0));
  return OvertakeTimestamp(database.journal(), design.table(), newest,
                           database.settings().NewDeadline());
}

// A row that names its own timestamp cannot be given a later one, so it is refused if HBase would
// hide it. Earlier commits must be in HBase for that check.
Status CheckRowWillShow(const cells::Design& design, const TableLocation& table,
                        db::Transaction& transaction, format::Row row) {
  CB_TRY(table.database->applier().Apply(table.ref.id, transaction.lock_wait().interrupted));
  CB_ASSIGN(const auto stored, table.Resolve());
  if (!stored->built) return {};
  CB_ASSIGN(const cells::Link link, LinkTo(*table.database));
  return cells::CheckNotHidden(link, design, row);
}

}  // namespace

Status WriteCellRow(const RowMapping& mapping, const CellSchema& cells, const TableLocation& table,
                    db::Transaction& transaction, const RowChange& change) {
  bool may_be_hidden =
      !change.after.empty() && cells::ExplicitTimestamp(cells.design, change.after.front());
  if (!change.before.empty() && !change.after.empty()) {
    CB_ASSIGN(const bool moves,
              MovesCells(mapping, cells, change.before.front(), change.after.front()));
    // A row that was read from HBase shows there under its present key and timestamp. One that was
    // not may have had its timestamp set earlier in this transaction.
    if (!moves && change.written_at != 0) may_be_hidden = false;
  }
  if (!change.before.empty()) CB_TRY(OvertakeOldRow(cells.design, *table.database, change));
  if (!may_be_hidden) return ApplyChange(table.ref, transaction, change);

  // The change comes before the check, since it takes the row's lock and finds a duplicate key.
  const std::uint64_t savepoint = transaction.SetSavepoint();
  Status status = ApplyChange(table.ref, transaction, change);
  if (status) {
    status = CheckRowWillShow(cells.design, table, transaction, change.after.front());
    if (!status) transaction.RollBackTo(savepoint);
  }
  transaction.ReleaseSavepoint(savepoint);
  return status;
}

}  // namespace coldbase::table
