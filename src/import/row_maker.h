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
  bool keys_differ = false;  // No two rows can have one row key.
};

// Turns the rows of one session into HBase's. All that it is made with must outlive it.
class RowMaker {
 public:
  RowMaker(const Job& job, const Source& source, const RowPlan& plan)
      : job_(job), source_(source), plan_(plan), texts_(source.columns().size()) {}

  // It lasts until the next call.
  Result<std::string_view> KeyOf(sql::Row row);
  // For the row whose key was made last. The sender keeps its bytes.
  Result<hbase::Mutation> Put(sql::Row row, cells::Sender& sender);
  // For a message. By its primary key, if the row has that after its columns.
  std::string Describe(sql::Row row) const;

 private:
  const Job& job_;
  const Source& source_;
  const RowPlan& plan_;
  std::vector<std::string> texts_;
  std::string key_;
};

}  // namespace coldbase::imports
