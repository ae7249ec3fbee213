#pragma once

#include <string>

namespace coldbase::tiering {

// The outcome of one check, of `doctor` or of `history check`.
struct Finding {
  std::string check;
  bool ok = true;
  std::string text;  // If it is not ok, with the remedy.
};

}  // namespace coldbase::tiering
