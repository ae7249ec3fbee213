#pragma once

#include <string>

#include "table/cells/mapped_key.h"
#include "table/layout/row_reader.h"

namespace coldbase::table {

// Finds the rows in a range of a mapped table's PRIMARY KEY, in no particular order. Each call
// returns whether there was a row. The constructor's arguments must outlive the search.
class MappedSearch final : public UnorderedSearch {
 public:
  // `schema` is that of the primary index.
  MappedSearch(const MappedKey& key, const format::Schema& schema, Host& host, RowReader& reader)
      : host_(host), key_(key), schema_(schema), reader_(reader) {}

  Result<bool> FindEqual(KeyImage key, Byte* record) override;
  Result<bool> FindInRange(const KeyRange& range, Byte* record) override;
  Result<bool> Next(Byte* record) override;

 private:
  struct End {
    std::size_t parts = 0;
    std::string sort_key;
    bool included = true;
  };

  Result<bool> StartSearch(KeyImage low, KeyImage high, Byte* record);
  // Advances the reader, starting with the row that it has just found, until a row is in range.
  Result<bool> SkipToRange(Result<bool> found, Byte* record);

  Host& host_;
  const MappedKey& key_;
  const format::Schema& schema_;
  RowReader& reader_;
  End low_;
  End high_;
  bool finished_ = true;
  bool one_row_ = false;
};

}  // namespace coldbase::table
