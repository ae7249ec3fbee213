#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "db/catalog/definition.h"
#include "db/index/index_cursor.h"

namespace coldbase::table {

// Prefetches, in batches, the rows that a scan of a secondary index is about to look up. The
// batches grow, so that a LIMIT fetches little and a long range needs few round trips.
class RowPrefetcher {
 public:
  struct IndexScan {
    const db::TableDefinition& table;
    std::uint32_t index = 0;
    db::IndexCursor& entries;
    db::IndexCursor& rows;
  };

  void BeginScan() { *this = {}; }
  // Call this when the index cursor jumps, which makes the rest of the last batch useless.
  void NoteSeek() { covered_ = 0; }
  // Call this before each row is looked up, with the row's primary key.
  Status Advance(const IndexScan& scan, const std::string& primary_key);

 private:
  Status PrefetchFromBase(const IndexScan& scan, const std::string& primary_key);
  Status PrefetchBlocks(const IndexScan& scan, const std::string& primary_key);

  std::size_t rows_ = 0;     // How many rows this scan has looked up.
  std::size_t covered_ = 0;  // How many more rows can be looked up before the next batch.
};

}  // namespace coldbase::table
