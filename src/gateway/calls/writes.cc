#include "gateway/calls/writes.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <thread>
#include <tuple>

#include "base/bytes.h"
#include "base/text.h"

namespace coldbase::gateway {
namespace {

using hbase::Cell;
using hbase::Mutation;

// HBase's own Thrift server does not sync its writes either.
constexpr hbase::Durability kDurability = hbase::Durability::kFlushed;

Cell PutCell(std::string_view column, std::string_view value, std::int64_t timestamp, Raise kind) {
  const ColumnName name(column);
  if (!name.qualifier) Throw(kind, "a value needs a column; write it as family:qualifier");
  return {name.family, *name.qualifier, value, timestamp};
}

Cell DeleteMarker(std::string_view column, std::int64_t timestamp) {
  const ColumnName name(column);
  return {name.family, name.qualifier.value_or(""), "", timestamp,
          name.qualifier ? Cell::Kind::kDeleteColumn : Cell::Kind::kDeleteFamily};
}

// Groups changes into one put and one delete for each row. The HBase client does not preserve
// order, so if a column is given two values, only the later value is sent.
class Changes {
 public:
  Changes(std::int64_t timestamp, Raise kind)
      : timestamp_(CheckedTime(timestamp, kind)), kind_(kind) {}

  void Add(std::string_view row, const std::vector<thrift::Mutation>& mutations) {
    CheckedRowKey(row, kind_);
    for (const thrift::Mutation& change : mutations) {
      if (change.isDelete) {
        markers_[row].push_back(DeleteMarker(change.column, timestamp_));
      } else {
        values_[row].push_back(PutCell(change.column, change.value, timestamp_, kind_));
      }
    }
  }

  std::vector<Mutation> TakePuts() { return Take(values_, Mutation::Kind::kPut); }
  std::vector<Mutation> TakeDeletes() { return Take(markers_, Mutation::Kind::kDeleteColumns); }

 private:
  using CellsByRow = std::map<std::string_view, std::vector<Cell>>;

  static std::vector<Mutation> Take(CellsByRow& rows, Mutation::Kind kind) {
    const auto column_of = [](const Cell& c) { return std::tuple(c.family, c.qualifier, c.kind); };
    std::vector<Mutation> mutations;
    for (auto& [row, cells] : rows) {
      // std::unique keeps the first of equal cells, so reverse them to keep the latest.
      std::ranges::reverse(cells);
      std::ranges::stable_sort(cells, {}, column_of);
      cells.erase(std::ranges::unique(cells, {}, column_of).begin(), cells.end());
      mutations.push_back({kind, row, std::move(cells)});
    }
    return mutations;
  }

  const std::int64_t timestamp_;
  const Raise kind_;
  CellsByRow values_;
  CellsByRow markers_;
};

}  // namespace

void Writes::MutateRow(const std::string& table, const std::string& row,
                       const std::vector<thrift::Mutation>& mutations, std::int64_t timestamp) {
  Changes changes(timestamp, Raise::kIllegalArgument);
  changes.Add(row, mutations);
  const hbase::TableName name = CheckWritableTable(table);
  Apply(name, changes.TakeDeletes());
  Apply(name, changes.TakePuts());
}

void Writes::MutateRows(const std::string& table, const std::vector<thrift::BatchMutation>& batches,
                        std::int64_t timestamp) {
  Changes changes(timestamp, Raise::kUndeclared);
  for (const thrift::BatchMutation& batch : batches) changes.Add(batch.row, batch.mutations);
  const hbase::TableName name = CheckWritableTable(table);
  Apply(name, changes.TakePuts());
  Apply(name, changes.TakeDeletes());
}

void Writes::Delete(const std::string& table, const std::string& row, const std::string* column,
                    std::int64_t timestamp) {
  Mutation mutation{Mutation::Kind::kDeleteRow, CheckedRowKey(row), {}, CheckedTime(timestamp)};
  if (column != nullptr)
    mutation = {Mutation::Kind::kDeleteColumns, row, {DeleteMarker(*column, timestamp)}};
  Apply(CheckWritableTable(table), {&mutation, 1});
}

std::int64_t Writes::Increment(const std::string& table, const std::string& row,
                               const std::string& column, std::int64_t amount) {
  const ColumnName name(column);
  std::string addend;
  AppendFixed(addend, amount, sizeof amount);
  const Mutation put{.row = CheckedRowKey(row),
                     .cells = {{name.family, name.qualifier.value_or(""), addend}}};
  const hbase::Row sum = OrRaise(client_.Combine(
      CheckWritableTable(table), hbase::Combination::kAdd, put, kDurability, NewDeadline()));
  return static_cast<std::int64_t>(ByteReader(sum.cells.front().value).Fixed(sizeof amount));
}

void Writes::IncrementEach(const std::vector<thrift::TIncrement>& increments,
                           const Caller& caller) {
  // Invalid arguments do not raise an IOError, which is the only exception that can tell the client
  // that some increments were applied. So validate them all before applying any increment.
  for (const thrift::TIncrement& each : increments) {
    CheckedTableName(each.table);
    CheckedRowKey(each.row);
  }
  for (std::size_t done = 0; done < increments.size() && !caller.disconnected(); ++done) {
    const thrift::TIncrement& each = increments[done];
    try {
      Increment(each.table, each.row, each.column, each.ammount);
    } catch (thrift::IOError& error) {
      if (done == 0) throw;
      error.canRetry = false;
      error.message.insert(0, "after the first " + FormatCount(done, "increment") + ": ");
      throw;
    }
  }
}

std::vector<thrift::TCell> Writes::Append(const thrift::TAppend& append) {
  if (append.columns.size() != append.values.size())
    Throw(Raise::kUndeclared, "give as many values as columns");
  Mutation put{.row = CheckedRowKey(append.row)};
  for (std::size_t i = 0; i < append.columns.size(); ++i) {
    put.cells.push_back(
        PutCell(append.columns[i], append.values[i], hbase::kServerTime, Raise::kUndeclared));
  }
  return ToCells(
      OrRaise(client_.Combine(CheckWritableTable(append.table), hbase::Combination::kAppend, put,
                              kDurability, NewDeadline())));
}

bool Writes::CheckAndPut(const std::string& table, const std::string& row,
                         const std::string& column, const std::string& value,
                         const thrift::Mutation& put) {
  if (put.isDelete) Throw(Raise::kIllegalArgument, "checkAndPut cannot delete; clear isDelete");
  const Cell expected = PutCell(column, value, hbase::kServerTime, Raise::kUndeclared);
  const Mutation mutation{
      .row = CheckedRowKey(row, Raise::kIllegalArgument),
      .cells = {PutCell(put.column, put.value, hbase::kServerTime, Raise::kUndeclared)}};
  return OrRaise(client_.MutateIf(CheckWritableTable(table),
                                  {expected.family, expected.qualifier, value}, mutation,
                                  kDurability, NewDeadline()));
}

hbase::TableName Writes::CheckWritableTable(const std::string& table) {
  hbase::TableName name = CheckedTableName(table);
  OrRaise(guard_.CheckRowChange(name));
  return name;
}

void Writes::Apply(const hbase::TableName& table, std::span<const Mutation> mutations) {
  if (mutations.empty()) return;
  OrRaise(client_.Mutate(table, mutations, kDurability, NewDeadline()));
  // A delete marker hides puts with the same timestamp. Wait a millisecond, so that the client's
  // next put gets a later one.
  if (mutations.front().kind != Mutation::Kind::kPut)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace coldbase::gateway
