#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cells/sender.h"
#include "import/source.h"

namespace coldbase::imports {

// Which of the selected columns make the row key, and which are cells.
struct RowPlan {
  static Result<RowPlan> For(const Job& job, const Source& source);

  std::vector<std::size_t> key;
  std::vector<std::size_t> cells;
  bool covers_primary_key = false;
  bool keys_unique = false;  // True if no two rows can have the same row key.
};

// Converts the rows of one session to HBase puts. The constructor's arguments must outlive the
// RowMaker.
class RowMaker {
 public:
  RowMaker(const Job& job, const Source& source, const RowPlan& plan)
      : job_(job), source_(source), plan_(plan), texts_(source.columns().size()) {}

  // Returns the row key, which is valid until the next call.
  Result<std::string_view> KeyOf(sql::Row row);
  // Returns the put for the row that was last passed to KeyOf. `sender` owns the put's bytes.
  Result<hbase::Mutation> Put(sql::Row row, cells::Sender& sender);
  // Names a row for an error message. It uses the primary key, if that was selected after the
  // columns.
  std::string Describe(sql::Row row) const;

 private:
  const Job& job_;
  const Source& source_;
  const RowPlan& plan_;
  std::vector<std::string> texts_;
  std::string key_;
};

}  // namespace coldbase::imports
