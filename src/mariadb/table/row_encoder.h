#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cells/row_finisher.h"
#include "db/txn/table_writes.h"
#include "mariadb/table/table_layout.h"

namespace coldbase::mariadb {

// Turns the server's records into index entries. The table and the layout must outlive it.
class RowEncoder {
 public:
  RowEncoder(const TABLE& table, const TableLayout& layout);

  // Borrows from the record and from this object, until the next call. `row_id` is the hidden key.
  // Only a row of a CELLS table can fail.
  Result<db::IndexEntries> Encode(const uchar* record, std::uint64_t row_id);
  // A mapped row's key in the primary index. The record needs no other fields than the key's.
  Result<std::string> MappedKeyOf(const uchar* record);

 private:
  struct Copy {
    const FieldCodec* codec = nullptr;
    format::Value* target = nullptr;
  };
  struct Spelling {
    std::uint32_t field = 0;
    std::vector<format::Value*> targets;
    std::string scratch;
  };
  struct Computed {
    const PartLayout* part = nullptr;
    format::Value* target = nullptr;
    std::string scratch;
  };

  Status Spell(Spelling& spelling, const uchar* record);

  const TABLE& table_;
  const TableLayout& layout_;
  std::vector<std::vector<format::Value>> values_;
  std::vector<format::Row> entries_;
  std::vector<Copy> copies_;
  std::vector<Spelling> spellings_;  // In place of the copies, for a CELLS table.
  std::vector<Computed> computed_;
  std::optional<cells::RowFinisher> finisher_;
};

// kCorrupt unless the record, read from a CELLS table, belongs under this key of the primary index.
Status CheckKeyCells(const TableLayout& layout, const uchar* record, std::string_view key);

// Sets `key` to the stored form of the first `parts` parts in one of the server's key buffers.
void EncodeSearchKey(std::string& key, const TABLE& table, const TableLayout& layout,
                     std::uint32_t index, const uchar* image, std::size_t parts);

}  // namespace coldbase::mariadb
