// Converting rows as InnoDB does when it alters a table in place.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/alter_request.h"

namespace coldbase::mariadb {

// Whether the two columns differ at most in what InnoDB changes without touching a value. A
// conversion would round a FLOAT to a new scale, and would judge a date by the session's sql_mode.
bool KeepsBytes(const Field& from, const Field& to);
// Copies the value or the NULL, byte for byte if KeepsBytes allows.
void CopyValue(Copy_field& copy, bool keeps_bytes);

// Fills the table's record with the defaults of its columns, computed ones too.
void SetDefaults(TABLE& table);

// Makes records of the altered table from those of the present one. It changes the records of both.
class RecordConverter {
 public:
  // `old_fields` is as in table::AlterRequest.
  RecordConverter(TABLE& from, TABLE& to, std::span<const std::uint32_t> old_fields);

  Result<const uchar*> operator()(const uchar* record);
  // Converts the row that is in the present table's record, and leaves the new columns as they are.
  Status ConvertOldColumns();

 private:
  void ReplaceNulls();

  TABLE& from_;
  TABLE& to_;
  std::vector<Copy_field> copies_;
  std::span<Copy_field> used_;
  std::vector<bool> keeps_bytes_;  // For each of those.
  std::vector<Field*> losing_nulls_;
  bool has_defaults_ = false;
};

}  // namespace coldbase::mariadb
