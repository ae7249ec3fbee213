#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/index/index_cursor.h"
#include "mariadb/table/table_layout.h"

namespace coldbase::mariadb {

// Copies chosen fields from one index's entries into the server's records.
class RowDecoder {
 public:
  // Both must outlive it.
  RowDecoder(const TABLE& table, const TableLayout& layout) : table_(table), layout_(layout) {}

  // Starts afresh, with no field chosen.
  void Reset(std::uint32_t index);
  // The index must have the field.
  void Choose(std::uint32_t field);
  // Makes Read fetch a column that is not one of the chosen fields.
  void AlsoRead(std::uint32_t column) { columns_.push_back(column); }

  std::span<const std::uint32_t> columns() const { return columns_; }

  // Reads the cursor's entry into values(). The cursor must stay there until Write.
  Status Read(db::IndexCursor& cursor) {
    cursor_ = &cursor;
    return cursor.Read(columns_, values_);
  }
  format::Row values() const { return values_; }
  // Blobs stay valid until the next call or Release, wherever the cursor goes.
  Status Write(uchar* record);
  void Release() { blobs_.clear(); }

 private:
  struct Target {
    const FieldCodec* codec = nullptr;
    std::uint32_t column = 0;
    std::uint32_t field = 0;
  };

  Status WriteCells(uchar* record);
  Failure Misfit(std::uint32_t field, std::string_view why) const;

  const TABLE& table_;
  const TableLayout& layout_;
  db::IndexCursor* cursor_ = nullptr;
  std::uint32_t index_ = 0;
  std::vector<Target> targets_;
  std::vector<std::uint32_t> blob_columns_;
  std::vector<std::uint32_t> columns_;
  std::vector<format::Value> values_;
  std::vector<std::string> blobs_;
  std::string respelled_;
};

}  // namespace coldbase::mariadb
