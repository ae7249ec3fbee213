#include "gateway/calls/arguments.h"

#include <map>
#include <set>

#include "base/text.h"
#include "gateway/wire/dispatch.h"
#include "hbase/cell_block.h"
#include "hbase/names.h"

namespace coldbase::gateway {
namespace {

void FillCell(thrift::TCell& to, const hbase::Cell& from) {
  to.value = from.value;
  to.timestamp = from.timestamp;
}

std::string NameOf(const hbase::Cell& cell) {
  std::string name(cell.family);
  name.append(1, ':').append(cell.qualifier);
  return name;
}

}  // namespace

void Throw(Raise kind, const Error& error) {
  if (kind == Raise::kUndeclared) throw Undeclared{error.message};
  if (kind == Raise::kIllegalArgument) {
    thrift::IllegalArgument exception;
    exception.message = error.message;
    throw std::move(exception);
  }
  thrift::IOError exception;
  exception.message = error.message;
  // Client programs detect a missing table by this word, which HBase's own Thrift server puts in
  // its message.
  if (error.code == ErrorCode::kMissing && !Contains(error.message, "Exception"))
    exception.message.insert(0, "TableNotFoundException: ");
  if (error.code == ErrorCode::kUnknownOutcome)
    exception.message += "; the change may have been made";
  exception.canRetry = error.code == ErrorCode::kUnreachable;
  throw std::move(exception);
}

void Throw(Raise kind, std::string message) {
  Throw(kind, Error{ErrorCode::kInvalidArgument, std::move(message)});
}

ColumnName::ColumnName(std::string_view text) : family(text.substr(0, text.find(':'))) {
  if (family.size() < text.size()) qualifier = text.substr(family.size() + 1);
}

hbase::TableName CheckedTableName(std::string_view name) {
  hbase::TableName table = OrRaise(hbase::ParseTableName(name), Raise::kUndeclared);
  if (table == hbase::TableName{"hbase", "meta"})
    Throw(Raise::kIoError, "the gateway does not serve hbase:meta; use getTableRegions");
  return table;
}

std::string_view CheckedRowKey(std::string_view row, Raise kind) {
  OrRaise(hbase::CheckRowKey(row), kind);
  return row;
}

std::int64_t CheckedTime(std::int64_t timestamp, Raise kind) {
  if (timestamp < 0) Throw(kind, "a timestamp cannot be negative");
  return timestamp;
}

void RefuseAttributes(const thrift::Attributes& attributes) {
  if (attributes.empty()) return;
  Throw(Raise::kIoError, "the gateway takes no attributes; leave out " +
                             hbase::EscapeBytes(attributes.begin()->first.substr(0, 64)));
}

// As in HBase's own client, a later mention of a family replaces or narrows an earlier one.
hbase::Selection SelectionOf(std::span<const std::string> columns) {
  std::map<std::string_view, std::set<std::string_view>> families;
  for (const std::string& text : columns) {
    const ColumnName column(text);
    if (column.qualifier) {
      families[column.family].insert(*column.qualifier);
    } else {
      families[column.family].clear();
    }
  }
  hbase::Selection selection;
  for (const auto& [family, qualifiers] : families)
    selection.push_back({std::string(family), {qualifiers.begin(), qualifiers.end()}});
  return selection;
}

thrift::TRowResult ToRowResult(std::string_view key, std::span<const hbase::Cell> cells,
                               bool sorted) {
  thrift::TRowResult row;
  row.row = key;
  row.__isset.sortedColumns = sorted;
  row.__isset.columns = !sorted;
  for (const hbase::Cell& cell : cells) {
    if (sorted) {
      thrift::TColumn& column = row.sortedColumns.emplace_back();
      column.columnName = NameOf(cell);
      FillCell(column.cell, cell);
    } else {
      FillCell(row.columns.try_emplace(row.columns.end(), NameOf(cell))->second, cell);
    }
  }
  return row;
}

std::vector<thrift::TCell> ToCells(const hbase::Row& row) {
  std::vector<thrift::TCell> cells;
  for (const hbase::Cell& cell : row.cells) FillCell(cells.emplace_back(), cell);
  return cells;
}

}  // namespace coldbase::gateway
