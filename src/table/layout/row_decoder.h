#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "db/index/index_cursor.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

// Copies chosen fields from the entries of one index into the server's records. Each layout has a
// subclass, which converts the values. The mapping must outlive it.
class RowDecoder {
 public:
  explicit RowDecoder(const RowMapping& mapping) : mapping_(mapping) {}
  virtual ~RowDecoder() = default;

  // Starts afresh on this index, with no field chosen.
  void Reset(std::uint32_t index);
  // The index must have the field.
  void AddField(std::uint32_t field);
  // Makes Read fetch a column that is not one of the chosen fields.
  void AddColumn(std::uint32_t column) { columns_.push_back(column); }
  std::span<const std::uint32_t> columns() const { return columns_; }

  // Reads the cursor's entry into values(). The cursor must stay on that entry until Write.
  Status Read(db::IndexCursor& cursor) {
    cursor_ = &cursor;
    return cursor.Read(columns_, values_);
  }
  format::Row values() const { return values_; }
  // A record holds only a pointer to each blob. The blobs stay valid until the next call or
  // ReleaseBlobs, wherever the cursor goes.
  virtual Status Write(Byte* record) = 0;
  void ReleaseBlobs() { blobs_.clear(); }

 protected:
  struct Target {
    const FieldCodec* codec = nullptr;
    std::uint32_t column = 0;
    std::uint32_t field = 0;
  };

  std::span<const Target> targets() const { return targets_; }
  // The key of the entry that was last read.
  std::string_view key() const { return cursor_->key(); }
  // Memory for the field's blob.
  std::string& BlobOf(std::uint32_t field) {
    if (blobs_.empty()) blobs_.resize(mapping_.fields.size());
    return blobs_[field];
  }

 private:
  const RowMapping& mapping_;
  db::IndexCursor* cursor_ = nullptr;
  std::uint32_t index_ = 0;
  std::vector<Target> targets_;
  std::vector<std::uint32_t> columns_;
  std::vector<format::Value> values_;
  std::vector<std::string> blobs_;  // By field.
};

}  // namespace coldbase::table
