// Converting cold rows for an ALTER that InnoDB makes in place.
#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "mariadb/server.h"
#include "table/layout/alter_request.h"

namespace coldbase::mariadb {

// Fills the table's record with the defaults of its columns, computed ones too.
void SetDefaults(TABLE& table);

// Makes records of the altered table from those of the present one. It changes the records of both.
class RecordConverter {
 public:
  RecordConverter(TABLE& from, TABLE& to, const table::AlterRequest& request);

  Result<const uchar*> operator()(const uchar* record);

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
