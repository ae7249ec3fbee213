#pragma once

#include <string>

#include "mariadb/cells/mapped_key.h"
#include "mariadb/read/row_reader.h"

namespace coldbase::mariadb {

// Finds the rows in a range of a mapped table's PRIMARY KEY, in no order. Each call says whether
// there was one. All that it is made with must outlive it.
class MappedSearch {
 public:
  MappedSearch(const TABLE& table, const TableLayout& layout, RowReader& reader)
      : table_(table),
        key_(*layout.mapped_key),
        schema_(layout.definition.indexes.front().schema),
        reader_(reader) {}

  Result<bool> Equal(MappedKey::Image key, uchar* record);
  // Either may be null.
  Result<bool> Range(const key_range* low, const key_range* high, uchar* record);
  Result<bool> Next(uchar* record);

 private:
  struct End {
    std::size_t parts = 0;
    std::string sort_key;
    bool included = true;
  };

  Result<bool> Start(MappedKey::Image low, MappedKey::Image high, uchar* record);
  // Goes on from what the reader has just found until a row is in range.
  Result<bool> Sift(Result<bool> found, uchar* record);

  const TABLE& table_;
  const MappedKey& key_;
  const format::Schema& schema_;
  RowReader& reader_;
  End low_;
  End high_;
  bool finished_ = true;
  bool one_row_ = false;
};

}  // namespace coldbase::mariadb
