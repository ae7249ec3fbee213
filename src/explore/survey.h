#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "explore/sql_names.h"
#include "explore/statement.h"
#include "explore/type_guess.h"
#include "hbase/data.h"

namespace coldbase::explore {

// Learns from rows which columns would read them all. Its memory does not grow with the rows.
class Survey {
 public:
  explicit Survey(const std::vector<std::string>& families);

  void See(const hbase::Row& row);
  // The columns, the key, and comments on what is unusual. Only the key if no family can be mapped.
  MappedTable Design() const;

 private:
  struct Family {
    std::map<std::string, TypeGuess, std::less<>> columns;
    bool crowded = false;  // It has more qualifiers than `columns` may hold.
    // Of the cells that are not in `columns`.
    bool has_others = false;
    bool other_names_are_text = true;
    bool other_values_are_text = true;

    void See(std::string_view qualifier, std::string_view value);
  };

  void AddKey(ColumnNames& names, MappedTable& table) const;
  static void AddFamily(const std::string& name, const Family& family, ColumnNames& names,
                        MappedTable& table);

  std::map<std::string, Family, std::less<>> families_;
  bool keys_are_text_ = true;
  std::size_t longest_key_bytes_ = 0;
};

}  // namespace coldbase::explore
