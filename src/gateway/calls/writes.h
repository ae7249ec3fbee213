#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gateway/calls/arguments.h"
#include "gateway/calls/caller.h"
#include "gateway/calls/table_guard.h"

namespace coldbase::gateway {

// The calls that change rows. Errors are thrown as Thrift exceptions. Thread-safe.
class Writes {
 public:
  Writes(hbase::Client& client, const Options& options, TableGuard& guard)
      : client_(client), options_(options), guard_(guard) {}

  // As in HBase's own Thrift server, MutateRow applies deletes before puts, and MutateRows applies
  // puts before deletes.
  void MutateRow(const std::string& table, const std::string& row,
                 const std::vector<thrift::Mutation>& mutations, std::int64_t timestamp);
  void MutateRows(const std::string& table, const std::vector<thrift::BatchMutation>& batches,
                  std::int64_t timestamp);
  // Deletes a column, or the whole row if `column` is null.
  void Delete(const std::string& table, const std::string& row, const std::string* column,
              std::int64_t timestamp);

  // Adds `amount` to the counter in the cell, and returns the new value.
  std::int64_t Increment(const std::string& table, const std::string& row,
                         const std::string& column, std::int64_t amount);
  // Applies the increments in order, and stops at the first failure.
  void IncrementEach(const std::vector<thrift::TIncrement>& increments, const Caller& caller);
  std::vector<thrift::TCell> Append(const thrift::TAppend& append);
  bool CheckAndPut(const std::string& table, const std::string& row, const std::string& column,
                   const std::string& value, const thrift::Mutation& put);

 private:
  hbase::TableName CheckWritableTable(const std::string& table);
  void Apply(const hbase::TableName& table, std::span<const hbase::Mutation> mutations);
  Deadline NewDeadline() const { return Deadline::After(options_.timeout); }

  hbase::Client& client_;
  const Options& options_;
  TableGuard& guard_;
};

}  // namespace coldbase::gateway
