#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cells/map/sql_names.h"
#include "cells/map/statement.h"
#include "cells/map/type_inference.h"
#include "hbase/data.h"

namespace coldbase::cells {

// Infers the SQL columns that can read every observed row. Memory use does not grow with the rows.
class SchemaInference {
 public:
  explicit SchemaInference(const std::vector<std::string>& families);

  void Observe(const hbase::Row& row);
  // Returns the columns, the primary key, and comments on anything unusual. If no family can be
  // mapped, the table has only the key column.
  MappedTable InferTable() const;

 private:
  struct Family {
    std::map<std::string, TypeInference, std::less<>> columns;
    bool too_many_columns = false;  // `columns` reached its limit.
    // These describe the cells whose qualifiers are not in `columns`.
    bool has_others = false;
    bool other_names_are_text = true;
    bool other_values_are_text = true;

    void Observe(std::string_view qualifier, std::string_view value);
  };

  void AddKey(ColumnNames& names, MappedTable& table) const;
  static void AddFamily(const std::string& name, const Family& family, ColumnNames& names,
                        MappedTable& table);

  std::map<std::string, Family, std::less<>> families_;
  bool keys_are_text_ = true;
  std::size_t longest_key_bytes_ = 0;
};

}  // namespace coldbase::cells
