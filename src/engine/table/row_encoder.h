#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/txn/table_writes.h"
#include "engine/table/table_layout.h"

namespace coldbase::engine {

// Turns the server's records into index entries. The layout must outlive it.
class RowEncoder {
 public:
  explicit RowEncoder(const TableLayout& layout);

  // Borrows from the record and from this object, until the next call. `row_id` is the hidden key.
  db::IndexEntries Encode(const uchar* record, std::uint64_t row_id);

 private:
  struct Copy {
    const FieldCodec* codec = nullptr;
    format::Value* target = nullptr;
  };
  struct Computed {
    const PartLayout* part = nullptr;
    format::Value* target = nullptr;
    std::string scratch;
  };

  std::vector<std::vector<format::Value>> values_;
  std::vector<format::Row> entries_;
  std::vector<Copy> copies_;
  std::vector<Computed> computed_;
};

// Sets `key` to the stored form of the first `parts` parts in one of the server's key buffers.
void EncodeSearchKey(std::string& key, const TableLayout& layout, std::uint32_t index,
                     const uchar* image, std::size_t parts);

}  // namespace coldbase::engine
