// The outcome of one check of `coldbase doctor` or `coldbase history check`.
#pragma once

#include <string>

namespace coldbase::tiering {

struct Finding {
  std::string check;
  bool ok = true;
  std::string text;  // If the check failed, this includes the remedy.
};

}  // namespace coldbase::tiering
