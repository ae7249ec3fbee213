#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

namespace coldbase::cells {

// Infers an SQL type that holds every observed cell of a column, with room to spare.
class TypeInference {
 public:
  struct Type {
    std::string sql;
    bool binary = false;  // The column's MAPPING entry needs `#b`.
  };

  void Observe(std::string_view cell);
  // Requires that at least one cell has been observed.
  Type InferType() const;
  bool all_text() const { return text_; }

 private:
  struct MinMax {
    std::size_t min = std::numeric_limits<std::size_t>::max();
    std::size_t max = 0;

    void Observe(std::size_t value) {
      min = std::min(min, value);
      max = std::max(max, value);
    }
    bool Fixed() const { return min == max; }
  };

  std::string InferTextType() const;

  // Each flag is true while every observed cell is of that type.
  bool text_ = true;
  bool boolean_ = true;
  bool integer_ = true;
  bool decimal_ = true;
  bool double_ = true;
  bool date_ = true;
  bool datetime_ = true;

  MinMax bytes_;
  MinMax whole_digits_;
  MinMax fraction_digits_;
};

}  // namespace coldbase::cells
