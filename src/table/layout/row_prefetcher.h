#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "db/catalog/definition.h"
#include "db/index/index_cursor.h"

namespace coldbase::table {

// Fetches together the rows that a walk of a secondary index is about to name. The batches grow, so
// that a LIMIT costs little and a long range few round trips.
class RowPrefetcher {
 public:
  struct Walk {
    const db::TableDefinition& table;
    std::uint32_t index = 0;
    db::IndexCursor& entries;
    db::IndexCursor& rows;
  };

  void BeginWalk() { *this = {}; }
  void NoteNewPlace() { covered_ = 0; }
  // Comes before each row is looked up, with its key.
  Status Advance(const Walk& walk, const std::string& primary_key);

 private:
  Status FetchCells(const Walk& walk, const std::string& primary_key);
  Status FetchBlocks(const Walk& walk, const std::string& primary_key);

  std::size_t rows_ = 0;     // Of this walk.
  std::size_t covered_ = 0;  // By the last batch, and still to come.
};

}  // namespace coldbase::table
