// A record of some hot rows, which each run leaves for the next.
//
// No catalog says what value the existing rows got when a column was added, or that a column was
// dropped and added again. Rows that are known to be older than the change show both. The record
// holds only hashes, and is one entry of the ledger.
#pragma once

#include <string>
#include <vector>

#include "tiering/archived_table/archived_table.h"

namespace coldbase::tiering {

// Whether the column's default is an expression, and not a constant or absent.
bool HasExpressionDefault(const sql::Column& column);
// Returns an SQL condition for whether a row holds the value that ADD COLUMN would give it under
// the column's present definition. It is FALSE for a generated column and for an expression
// default.
std::string HoldsDefault(const sql::Column& column);

class RowSample {
 public:
  // Returns an empty sample if no run has recorded one.
  static Result<RowSample> Load(ArchivedTable& archived);
  // Replaces the recorded sample, unless this is a dry run. The cold table's columns must already
  // be aligned with the hot table's.
  static Status Record(ArchivedTable& archived);

  bool empty() const { return columns_.empty(); }
  // Whether the hot table had the column when the sample was taken.
  bool Had(const std::string& column) const;
  // Whether only the cold table had the column when the sample was taken.
  bool SawDropped(const std::string& column) const;

  // Evaluates the SQL `expressions` on the sampled rows that are still hot.
  Result<std::vector<sql::Record>> Read(ArchivedTable& archived,
                                        const std::string& expressions) const;
  // Returns the columns that seem to have been replaced by another column of the same name, to
  // judge by how their values in the sampled rows have changed.
  Result<std::vector<std::string>> ReplacedColumns(ArchivedTable& archived) const;

 private:
  struct Row {
    std::string id;                   // A hash of the columns that identify it.
    std::vector<std::string> hashes;  // One for each of `columns_`.
  };
  struct StillHotRow {
    const Row* then;
    sql::Record now;
  };

  Result<std::vector<StillHotRow>> FindStillHotRows(ArchivedTable& archived,
                                                    const std::string& expressions) const;

  std::vector<std::string> columns_;
  std::vector<std::string> identifying_;  // The key's columns, or all if there is no key.
  std::vector<std::string> dropped_;
  std::vector<Row> rows_;
};

}  // namespace coldbase::tiering
