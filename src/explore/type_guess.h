#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

namespace coldbase::explore {

// Finds an SQL type that holds every cell of a column that it has seen, with room to spare.
class TypeGuess {
 public:
  struct Type {
    std::string sql;
    bool binary = false;  // Its entry needs `#b`.
  };

  void See(std::string_view cell);
  // After at least one cell.
  Type Best() const;
  bool all_text() const { return text_; }

 private:
  struct Extent {
    std::size_t least = std::numeric_limits<std::size_t>::max();
    std::size_t most = 0;

    void See(std::size_t value) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    bool Fixed() const { return least == most; }
  };

  std::string BestForText() const;

  // What every cell so far has been.
  bool text_ = true;
  bool boolean_ = true;
  bool integer_ = true;
  bool decimal_ = true;
  bool double_ = true;
  bool date_ = true;
  bool datetime_ = true;

  Extent bytes_;
  Extent whole_digits_;
  Extent fraction_digits_;
};

}  // namespace coldbase::explore
