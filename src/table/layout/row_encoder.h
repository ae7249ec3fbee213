#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "db/txn/table_writes.h"
#include "table/layout/row_mapping.h"

namespace coldbase::table {

// Turns the server's records into index entries. This class computes the sort values, and each
// layout's subclass fills in the fields. The mapping must outlive it.
class RowEncoder {
 public:
  explicit RowEncoder(const RowMapping& mapping);
  RowEncoder(const RowEncoder&) = delete;
  RowEncoder& operator=(const RowEncoder&) = delete;
  virtual ~RowEncoder() = default;

  // The result borrows from the record and from this object, until the next call. `row_id` is the
  // hidden key, if the table has one.
  Result<db::IndexEntries> Encode(const Byte* record, std::uint64_t row_id);
  // The row's key in the primary index. The record needs no other fields than those of the key.
  virtual Result<std::string> EncodePrimaryKey(const Byte* record, std::uint64_t row_id);

 protected:
  virtual Status EncodeFields(const Byte* record) = 0;

  // Where a field's value goes: one place in each index that has the field.
  std::vector<format::Value*> TargetsOf(std::size_t field);
  std::vector<format::Value>& entry(std::size_t index) { return values_[index]; }
  const RowMapping& mapping() const { return mapping_; }

 private:
  struct SortValue {
    const IndexPart* part = nullptr;
    format::Value* target = nullptr;
    std::string scratch;
  };

  const RowMapping& mapping_;
  std::vector<std::vector<format::Value>> values_;  // By index.
  std::vector<format::Row> entries_;                // Views of `values_`.
  std::vector<SortValue> sort_values_;
};

// Sets `key` to the first `parts` parts of the record's key in that index. Returns false if one of
// them is NULL.
bool ComputeKey(std::string& key, const RowMapping& mapping, std::uint32_t index, std::size_t parts,
                const Byte* record, std::uint64_t row_id = 0);

// The stored key that the declared PRIMARY KEY has in this record, or that the row id makes.
std::string ComputePrimaryKey(const RowMapping& mapping, const Byte* record, std::uint64_t row_id);

}  // namespace coldbase::table
