// A record of some hot rows, which each run leaves for the next.
//
// No catalog says what value the existing rows got when a column was added, or that a column was
// dropped and added again. Rows that are known to be older than the change show both. The record
// holds only hashes, and is one entry of the ledger.
#pragma once

#include <string>
#include <vector>

#include "tiering/history/history.h"

namespace coldbase::tiering {

// Whether the column's default is an expression, as against a constant or none.
bool HasExpressionDefault(const sql::Column& column);
// SQL for whether a row holds what ADD COLUMN would give it under the column's present definition.
// FALSE for a generated column and for an expression default.
std::string HoldsDefault(const sql::Column& column);

class RowSample {
 public:
  // Empty if no run has left one.
  static Result<RowSample> Load(History& history);
  // Replaces the record, if the command executes. The cold table must agree with the hot one.
  static Status Record(History& history);

  bool empty() const { return columns_.empty(); }
  // Whether the hot table had the column when the sample was taken.
  bool Had(const std::string& column) const;
  // Whether only the cold table had it.
  bool SawDropped(const std::string& column) const;

  // The values of the SQL `expressions` in those sampled rows that are still hot.
  Result<std::vector<sql::Record>> Read(History& history, const std::string& expressions) const;
  // The columns whose names the sample knows, but whose values look like another column's.
  Result<std::vector<std::string>> ReplacedColumns(History& history) const;

 private:
  struct Row {
    std::string id;                   // A hash of the columns that identify it.
    std::vector<std::string> hashes;  // One for each of `columns_`.
  };
  struct Survivor {
    const Row* then;
    sql::Record now;
  };

  Result<std::vector<Survivor>> Survivors(History& history, const std::string& expressions) const;

  std::vector<std::string> columns_;
  std::vector<std::string> identifying_;  // The key's columns, or all if there is no key.
  std::vector<std::string> dropped_;
  std::vector<Row> rows_;
};

}  // namespace coldbase::tiering
